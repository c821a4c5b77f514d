#!/bin/bash
# Fuzzes the recording reader under ASan and UBSan: tests/fuzz/recording_reader.sh [SECONDS]
# Needs clang and libclang-rt-dev. The corpus and any finding stay in build-fuzz/.
set -eu
cd "$(dirname "$0")/../.."
work=build-fuzz/recording_reader
mkdir -p "$work/corpus"
cp tests/golden/*.callsift "$work/corpus/"
clang++ -std=c++20 -O1 -g -I. -D_GLIBCXX_ASSERTIONS \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  tests/fuzz/recording_reader.cpp formats/recording_*.cpp formats/{callgrind,folded}_writer.cpp \
  formats/{call_graph,metric,printable,sample_merger,stack_tree}.cpp \
  formats/{cancellation_stubs,system_files}.cpp -lfmt -lzstd -lz -o "$work/fuzzer"
exec "$work/fuzzer" -max_total_time="${1:-60}" -max_len=8192 -timeout=10 -malloc_limit_mb=128 \
  -artifact_prefix="$work/" "$work/corpus"
