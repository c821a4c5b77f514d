model_libraries = [fmt, dependency('libutf8proc')]

model = declare_dependency(
  include_directories: root,
  link_with: static_library('model',
    'cache_lines.cpp',
    'cancellation_stubs.cpp',
    'costs.cpp',
    'identities.cpp',
    'metric.cpp',
    'notes/note.cpp',
    'notes/note_from_sentence.cpp',
    'scripts.cpp',
    'signals.cpp',
    'system_files.cpp',
    'text/printable.cpp',
    'text/quantities.cpp',
    'text/short_names.cpp',
    'timed_costs.cpp',
    'trees/call_graph.cpp',
    'trees/stack_tree.cpp',
    include_directories: root,
    dependencies: model_libraries),
  dependencies: model_libraries)
