# callsift with one more row in its table of metrics, and no other change. The linker takes this
# copy of the table before it looks in the model's library.
row = '{"bytes", "Bytes allocated", "Bytes", {"bytes", Dimension::size}, set_of(State{7})},'
table = custom_target(input: '../../model/metric.cpp', output: 'metric.cpp', capture: true,
  command: ['sed', '/^  };$/i ' + row, '@INPUT@'])

executable('callsift', table, objects: callsift.extract_all_objects(recursive: false),
  dependencies: cli)
