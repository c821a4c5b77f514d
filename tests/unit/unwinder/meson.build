test('unwinder', executable('unwinder_test', 'live_walk_test.cpp', 'rule_test.cpp', 'trail_test.cpp',
  dependencies: [unwinder, gtest]), protocol: 'gtest', timeout: 300)
