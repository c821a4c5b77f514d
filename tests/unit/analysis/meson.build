test('analysis',
  executable('analysis_test', 'analysis_test.cpp', dependencies: [analysis, gtest]),
  protocol: 'gtest')
