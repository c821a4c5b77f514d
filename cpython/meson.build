cpython_signal_safe_sources = files('runtime.cpp')
cpython_text_sources = files('line_table.cpp', 'text.cpp')

cpython = declare_dependency(
  link_with: static_library('cpython', cpython_signal_safe_sources, cpython_text_sources,
    'weaving.cpp', include_directories: root),
  include_directories: root)
