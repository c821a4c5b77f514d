runs_libraries = [analysis, protocol, recorder, fmt]

runs = declare_dependency(
  link_with: static_library('runs',
    'clean_exec.cpp',
    'counters.cpp',
    'cpu_list.cpp',
    'held_signals.cpp',
    'kernel_files.cpp',
    'live_processes.cpp',
    'machine_checks.cpp',
    'machine_watch.cpp',
    'orphans.cpp',
    'own_recorder.cpp',
    'recording_checks.cpp',
    'run_counters.cpp',
    'run_streams.cpp',
    'series.cpp',
    'single_run.cpp',
    'trial.cpp',
    dependencies: runs_libraries),
  dependencies: runs_libraries)
