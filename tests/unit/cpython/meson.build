test('cpython', executable('cpython_test', 'frame_reader_test.cpp', 'weaving_test.cpp',
  dependencies: [cpython, gtest]), protocol: 'gtest')
# Python loads it, and has no sanitizer.
shared_library('python_probe', 'python_probe.cpp', cpython_text_sources, include_directories: root,
  override_options: ['b_sanitize=none', 'optimization=2'])
