test('recorder', executable('recorder_test', 'calibration_test.cpp', 'clock_plan_test.cpp', 'tick_rhythm_test.cpp',
  'kernel_frames_test.cpp', 'ring_test.cpp', 'sampling_budget_test.cpp', 'wait_accounts_test.cpp',
  'scripted_source_test.cpp', 'looks_test.cpp',
  '../../../profiler/agent/signal/ring_writer.cpp',
  dependencies: [recorder, gtest]), protocol: 'gtest', timeout: 300)
executable('list_stacks', 'list_stacks.cpp', dependencies: [formats, fmt])
