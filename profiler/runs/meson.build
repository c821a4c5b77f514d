runs_libraries = [analysis, binaries, recorder]

runs = declare_dependency(
  include_directories: root,
  link_with: static_library('runs',
    'counters.cpp',
    'machine/conditions.cpp',
    'machine/emulators.cpp',
    'machine/machine_checks.cpp',
    'machine/machine_watch.cpp',
    'machine/recording_checks.cpp',
    'measurement_verdict.cpp',
    'orphans.cpp',
    'recording_child.cpp',
    'run_streams.cpp',
    'series.cpp',
    'single_run.cpp',
    'statistics/profiling_cost.cpp',
    'statistics/run_figures.cpp',
    'statistics/slow_runs.cpp',
    'trial.cpp',
    include_directories: root,
    dependencies: runs_libraries),
  dependencies: runs_libraries)
