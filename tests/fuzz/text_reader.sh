#!/bin/sh
# Fuzzes a text reader under ASan and UBSan: tests/fuzz/text_reader.sh callgrind|folded [SECONDS]
# Needs clang and libclang-rt-dev. The corpus and any finding stay in build-fuzz/.
set -eu
cd "$(dirname "$0")/../.."
format=${1:?name a format: callgrind or folded}
work=build-fuzz/${format}_reader
mkdir -p "$work/corpus"
cp tests/golden/*."$format" "$work/corpus/"
clang++ -std=c++20 -O1 -g -I. -D_GLIBCXX_ASSERTIONS -DREADER="read_$format" \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  tests/fuzz/text_reader.cpp profiler/analysis/costs/function_costs.cpp formats/callgrind_*.cpp \
  formats/folded_*.cpp model/trees/call_graph.cpp model/costs.cpp model/text/printable.cpp \
  model/trees/stack_tree.cpp formats/text_input.cpp -lfmt -o "$work/fuzzer"
exec "$work/fuzzer" -max_total_time="${2:-60}" -max_len=4096 -timeout=10 -malloc_limit_mb=128 \
  -artifact_prefix="$work/" "$work/corpus"
