test('unwinder', executable('unwinder_test', 'live_walk_test.cpp', 'rule_test.cpp', 'trail_test.cpp',
  cpp_args: libunwind_folder, dependencies: [unwinder, gtest]), protocol: 'gtest', timeout: 300)
executable('list_rules', 'list_rules.cpp', cpp_args: libunwind_folder, dependencies: unwinder)
