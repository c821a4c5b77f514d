# Only libunwind's headers: the library itself is opened at run time.
libunwind_headers = dependency('libunwind-generic').partial_dependency(
  compile_args: true, includes: true)

unwinder_signal_safe_sources = files(
  'loaded_elf.cpp',
  'x86_64/code_patterns.cpp',
  'x86_64/decoder.cpp',
  'x86_64/generated_code.cpp',
  'x86_64/libunwind_accessors.cpp',
  'x86_64/prologues.cpp',
  'x86_64/read_ahead.cpp',
  'x86_64/row.cpp',
  'x86_64/trail.cpp',
  'x86_64/walk.cpp')
unwinder_setup_sources = files('x86_64/libunwind_binding.cpp')

unwinder = declare_dependency(
  link_with: static_library('unwinder', unwinder_signal_safe_sources, unwinder_setup_sources,
    include_directories: root, dependencies: libunwind_headers),
  include_directories: root)
