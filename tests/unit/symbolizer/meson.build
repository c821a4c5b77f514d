executable('name_addresses', 'name_addresses.cpp', dependencies: [recorder, json])

test('naming',
  executable('naming_test', 'naming_test.cpp', 'symbol_advice_test.cpp', cpp_args: '-g', dependencies: [recorder, gtest]),
  protocol: 'gtest')
