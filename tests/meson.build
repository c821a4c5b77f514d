gtest = [dependency('gtest', main: true), dependency('gmock')]

subdir('unit/analysis')
subdir('unit/cli')
subdir('unit/formats')
subdir('unit/recorder')
subdir('unit/runs')
subdir('unit/sharing')
subdir('unit/symbolizer')
subdir('unit/unwinder')
subdir('benchmarks')
