test('recorder', executable('recorder_test', 'calibration_test.cpp', 'clock_plan_test.cpp', 'tick_rhythm_test.cpp',
  'kernel_frames_test.cpp', 'ring_test.cpp', 'sampling_budget_test.cpp', 'wait_accounts_test.cpp',
  'scripted_source_test.cpp', 'looks_test.cpp', 'joint_history_test.cpp', 'firings_test.cpp',
  'given_rules_test.cpp', 'perf_rings_test.cpp',
  '../../../profiler/agent/signal/ring_writer.cpp',
  dependencies: [recorder, gtest]), protocol: 'gtest', timeout: 300)
mapped_libraries = []
foreach name, flags : {'old': ['-Wl,--build-id,--hash-style=gnu'],
                       'new': ['-Wl,--build-id'],
                       'plain': ['-Wl,--build-id=none,--hash-style=sysv']}
  mapped_libraries += shared_module('mapped_' + name, 'mapped_library.cpp',
    cpp_args: ['-g', '-DFUNCTION=' + name + '_function'], link_args: flags,
    override_options: ['b_sanitize=none', 'b_lto=false'])
endforeach
test('mapped_files', executable('mapped_files_test', 'mapped_files_test.cpp',
  dependencies: [recorder, gtest]), depends: mapped_libraries, protocol: 'gtest')
executable('list_stacks', 'list_stacks.cpp', dependencies: [formats, fmt])
executable('compare_rules', 'compare_rules.cpp', dependencies: [recorder])
executable('trace_rules', 'trace_rules.cpp', dependencies: [recorder])
executable('go_without_rules', 'go_without_rules.cpp', dependencies: recorder)
