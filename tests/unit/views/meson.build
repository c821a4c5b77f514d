test('views',
  executable('views_test',
    'summary_test.cpp',
    'text_table_test.cpp',
    dependencies: [views, gtest]),
  protocol: 'gtest', timeout: 300)
