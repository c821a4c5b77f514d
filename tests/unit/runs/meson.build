test('runs',
  executable('runs_test',
    'costs_test.cpp',
    'machine_test.cpp',
    'slow_runs_test.cpp',
    'verdict_test.cpp',
    dependencies: [runs, gtest]),
  protocol: 'gtest', timeout: 300)
