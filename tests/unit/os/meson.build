test('os',
  executable('os_test',
    'processes_test.cpp',
    dependencies: [os, gtest]),
  protocol: 'gtest', timeout: 300)
