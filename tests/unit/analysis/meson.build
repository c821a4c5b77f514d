test('analysis',
  executable('analysis_test', 'analysis_test.cpp', 'runtime_code_test.cpp',
    dependencies: [analysis, gtest]),
  protocol: 'gtest')

test('regions',
  executable('regions_test', 'regions_test.cpp', dependencies: [analysis, gtest]),
  protocol: 'gtest')

test('difference',
  executable('difference_test', 'change_test.cpp', 'difference_test.cpp',
    dependencies: [analysis, gtest]),
  protocol: 'gtest', timeout: 300)
