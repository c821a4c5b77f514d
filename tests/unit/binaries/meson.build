test('binaries',
  executable('binaries_test',
    'naming_test.cpp',
    'symbol_advice_test.cpp',
    cpp_args: '-g',
    dependencies: [binaries, gtest]),
  protocol: 'gtest', timeout: 300)
