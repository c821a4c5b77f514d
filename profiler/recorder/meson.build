recorder = declare_dependency(
  link_with: static_library('recorder',
    'naming.cpp',
    'staged_file.cpp',
    dependencies: [formats, symbolizer, fmt, threads]),
  dependencies: [formats, symbolizer, fmt, threads])
