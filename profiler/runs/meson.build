runs_libraries = [analysis, binaries, recorder]

runs = declare_dependency(
  include_directories: root,
  link_with: static_library('runs',
    'counters.cpp',
    'machine/checks.cpp',
    'machine/emulators.cpp',
    'machine/machine_watch.cpp',
    'measurement_verdict.cpp',
    'recording_child.cpp',
    'run_streams.cpp',
    'series.cpp',
    'single_run.cpp',
    'statistics/profiling_cost.cpp',
    'statistics/run_figures.cpp',
    'statistics/sample_verdict.cpp',
    'statistics/slow_runs.cpp',
    'trial.cpp',
    include_directories: root,
    dependencies: runs_libraries),
  dependencies: runs_libraries)
