analysis = declare_dependency(
  link_with: static_library('analysis',
    'completeness.cpp',
    'function_costs.cpp',
    'thread_lives.cpp',
    'wait_sites.cpp',
    dependencies: formats),
  dependencies: formats)
