test('cli',
  executable('cli_test',
    'arguments_test.cpp',
    dependencies: [cli, gtest]),
  protocol: 'gtest', timeout: 300)
