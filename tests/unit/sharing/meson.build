test('sharing',
  executable('sharing_test', 'access_decoder_test.cpp', 'perf_map_test.cpp',
    'shared_lines_test.cpp', dependencies: [analysis, recorder, gtest]),
  protocol: 'gtest')
