analysis = declare_dependency(
  link_with: static_library('analysis',
    'completeness.cpp',
    'emulators.cpp',
    'function_costs.cpp',
    'intervals.cpp',
    'run_figures.cpp',
    'slow_runs.cpp',
    'thread_lives.cpp',
    'verdict.cpp',
    'wait_sites.cpp',
    dependencies: formats),
  dependencies: formats)
