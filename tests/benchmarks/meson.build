executable('walk_cost', 'walk_cost.cpp', cpp_args: libunwind_folder, dependencies: unwinder)
executable('many_samples', 'many_samples.cpp', dependencies: formats)
