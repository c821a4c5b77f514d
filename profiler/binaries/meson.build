binaries_libraries = [analysis, formats, os, symbolizer, threads, zydis]

binaries = declare_dependency(
  include_directories: root,
  link_with: static_library('binaries',
    'build_notes.cpp',
    'language_notes.cpp',
    'listing.cpp',
    'naming.cpp',
    'openmp_note.cpp',
    'symbol_advice.cpp',
    'symbolize_again.cpp',
    'tail_calls.cpp',
    'x86_64/disassembly.cpp',
    include_directories: root,
    dependencies: binaries_libraries),
  dependencies: binaries_libraries)
