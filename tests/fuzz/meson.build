# scripts/fuzz runs these. A build of the tests only compiles them, which needs no libFuzzer.
foreach name, fuzzer : {
  'recording_reader': ['recording_reader.cpp', [analysis, formats], []],
  'callgrind_reader': ['text_reader.cpp', [analysis, formats], ['-DREADER=read_callgrind']],
  'folded_reader': ['text_reader.cpp', [analysis, formats], ['-DREADER=read_folded']],
  'go_reader': ['go_reader.cpp', [recorder], []],
  'python_reader': ['python_reader.cpp', [cpython], []],
  'runtime_reader': ['runtime_reader.cpp', [unwinder], []],
  'ring_reader': ['ring_reader.cpp', [recorder], []],
  'code_reader': ['code_reader.cpp', [recorder], []],
  'unindexed_rules': ['unindexed_rules.cpp', [recorder], []],
}
  build_target(name, fuzzer[0],
    target_type: get_option('fuzzers') ? 'executable' : 'static_library',
    dependencies: fuzzer[1],
    cpp_args: fuzzer[2],
    link_args: '-fsanitize=fuzzer')
endforeach
