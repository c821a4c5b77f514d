subdir('html')

formats_sources = files(
  'cache_lines.cpp',
  'call_graph.cpp',
  'callgrind_names.cpp',
  'callgrind_reader.cpp',
  'callgrind_writer.cpp',
  'cancellation_stubs.cpp',
  'chunk_queue.cpp',
  'firefox_writer.cpp',
  'folded_reader.cpp',
  'folded_writer.cpp',
  'gzip_stream.cpp',
  'html_writer.cpp',
  'identities.cpp',
  'metric.cpp',
  'pprof_writer.cpp',
  'printable.cpp',
  'profile_file.cpp',
  'recording_chunks.cpp',
  'recording_reader.cpp',
  'recording_runtime.cpp',
  'recording_regions.cpp',
  'recording_writer.cpp',
  'sample_merger.cpp',
  'signals.cpp',
  'stack_tree.cpp',
  'system_files.cpp',
  'text_input.cpp',
  'timed_costs.cpp')
formats_libraries = [fmt, json, dependency('libzstd'), dependency('zlib')]

formats = declare_dependency(
  include_directories: root,
  link_with: static_library('formats', formats_sources, html_sources,
    include_directories: root, dependencies: formats_libraries),
  dependencies: formats_libraries)
