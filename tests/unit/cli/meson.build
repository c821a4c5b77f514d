test('cli',
  executable('cli_test',
    'arguments_test.cpp',
    'summary_test.cpp',
    'text_table_test.cpp',
    dependencies: [cli, gtest]),
  protocol: 'gtest')
