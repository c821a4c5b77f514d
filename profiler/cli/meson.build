cli_libraries = [analysis, recorder, fmt, json, dependency('boost', modules: ['program_options'])]

cli = declare_dependency(
  link_with: static_library('cli',
    'arguments.cpp',
    'control.cpp',
    'export.cpp',
    'profile_input.cpp',
    'record.cpp',
    'record_flags.cpp',
    'report.cpp',
    'report_functions.cpp',
    'report_json.cpp',
    'report_threads.cpp',
    'run_facts.cpp',
    'summary.cpp',
    'terminal.cpp',
    'text_table.cpp',
    'wording.cpp',
    dependencies: cli_libraries),
  dependencies: cli_libraries)
