os_libraries = [model]

os = declare_dependency(
  include_directories: root,
  link_with: static_library('os',
    'cpu_list.cpp',
    'held_signals.cpp',
    'kernel_files.cpp',
    'kernel_symbols.cpp',
    'live_thread.cpp',
    'proc_files.cpp',
    'roomy_stack.cpp',
    'spawning.cpp',
    'staged_file.cpp',
    'x86_64/clean_exec.cpp',
    include_directories: root,
    dependencies: os_libraries),
  dependencies: os_libraries)
