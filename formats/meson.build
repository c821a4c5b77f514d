subdir('html')

formats_libraries = [model, json, dependency('libzstd'), dependency('zlib')]

formats = declare_dependency(
  include_directories: root,
  link_with: static_library('formats',
    'callgrind/names.cpp',
    'callgrind/reader.cpp',
    'callgrind/writer.cpp',
    'exports.cpp',
    'firefox/writer.cpp',
    'folded/reader.cpp',
    'folded/writer.cpp',
    'gzip_stream.cpp',
    'html/page_tables.cpp',
    'html/writer.cpp',
    'pprof/writer.cpp',
    'profile_file.cpp',
    'recording/chunk_queue.cpp',
    'recording/chunks.cpp',
    'recording/history_entries.cpp',
    'recording/note_entries.cpp',
    'recording/reader.cpp',
    'recording/region_entries.cpp',
    'recording/register_and_jit_entries.cpp',
    'recording/sample_merger.cpp',
    'recording/writer.cpp',
    'text_input.cpp',
    html_sources,
    include_directories: root,
    dependencies: formats_libraries),
  dependencies: formats_libraries)
