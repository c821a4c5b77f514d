test('os',
  executable('os_test',
    'kernel_symbols_test.cpp',
    'processes_test.cpp',
    dependencies: [os, gtest]),
  protocol: 'gtest', timeout: 300)
