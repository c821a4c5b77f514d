executable('walk_cost', 'walk_cost.cpp', dependencies: unwinder)
executable('many_samples', 'many_samples.cpp', dependencies: formats)
