compiler = meson.get_compiler('cpp')
demangler_header = (compiler.has_header('libiberty/demangle.h') ? 'libiberty/demangle.h'
                                                                : 'demangle.h')
symbolizer_libraries = [
  dependency('libdw'),
  dependency('libelf'),
  dependency('dl'),
  dependency('libdeflate'),
  dependency('liblzma'),
  dependency('libzstd'),
  compiler.find_library('iberty', has_headers: demangler_header),
  fmt,
]

symbolizer = declare_dependency(
  include_directories: root,
  link_with: static_library('symbolizer',
    'build_facts.cpp',
    'demangle.cpp',
    'dwarf/cpp_spelling.cpp',
    'dwarf/debug_info.cpp',
    'dwarf/entry.cpp',
    'dwarf/function_names.cpp',
    'dwarf/source_paths.cpp',
    'dwarf/unit.cpp',
    'dwarf/variables.cpp',
    'elf/decompression.cpp',
    'elf/elf_file.cpp',
    'elf/symbol_table.cpp',
    'elf/unwind_entries.cpp',
    'file_search.cpp',
    'go/table_search.cpp',
    'go/tables.cpp',
    'outlined_bodies.cpp',
    'symbolizer.cpp',
    'x86_64/references.cpp',
    'x86_64/relocations.cpp',
    'x86_64/stubs.cpp',
    include_directories: root,
    dependencies: symbolizer_libraries))
