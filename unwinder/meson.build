# Only libunwind's headers: the library itself is mapped at run time, from the folder noted here.
libunwind = dependency('libunwind-generic', version: '>= 1.6')
libunwind_headers = libunwind.partial_dependency(compile_args: true, includes: true)
libunwind_folder = '-DCALLSIFT_LIBUNWIND_FOLDER="@0@"'.format(libunwind.get_variable('libdir'))

unwinder_signal_safe_sources = files(
  'loaded_elf.cpp', 'x86_64/code_patterns.cpp', 'x86_64/decoder.cpp', 'x86_64/generated_code.cpp',
  'x86_64/libunwind_accessors.cpp', 'x86_64/libunwind_imports.cpp', 'x86_64/prologues.cpp',
  'x86_64/go_steps.cpp', 'x86_64/row.cpp', 'x86_64/rule_screening.cpp',
   'x86_64/trail.cpp', 'x86_64/walk.cpp')
unwinder_signal_safe_sources += files(
  'exported_symbols.cpp', 'runtimes/jvm_blobs.cpp', 'runtimes/jvm_layout.cpp',
  'runtimes/x86_64/beam_frames.cpp', 'runtimes/x86_64/jvm_frames.cpp',
  'runtimes/x86_64/v8_frames.cpp')
unwinder_setup_sources = files(
  'dynamic_section.cpp', 'x86_64/libunwind_binding.cpp',
  'x86_64/private_library.cpp')

unwinder = declare_dependency(
  link_with: static_library('unwinder', unwinder_signal_safe_sources, unwinder_setup_sources,
    # LTO may put a function apart from the file-scope assembly whose local symbol it names.
    cpp_args: '-fno-lto', override_options: ['b_lto=false'],
    include_directories: root, dependencies: libunwind_headers),
  include_directories: root)
