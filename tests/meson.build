# Optimising the tests' own code would double the time that it takes to compile.
gtest = [dependency('gtest', main: true), dependency('gmock'),
         declare_dependency(compile_args: ['-O0', '-g0'])]

subdir('unit/analysis')
subdir('unit/binaries')
subdir('unit/cli')
subdir('unit/cpython')
subdir('unit/formats')
subdir('unit/model')
subdir('unit/os')
subdir('unit/recorder')
subdir('unit/runs')
subdir('unit/sharing')
subdir('unit/symbolizer')
subdir('unit/unwinder')
subdir('unit/views')
subdir('new_metric')
subdir('benchmarks')
