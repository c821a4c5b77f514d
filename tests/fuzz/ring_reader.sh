#!/bin/sh
# Fuzzes the reading of shared memory under ASan and UBSan: tests/fuzz/ring_reader.sh [SECONDS]
# Needs clang and libclang-rt-dev. The corpus and any finding stay in build-fuzz/.
set -eu
cd "$(dirname "$0")/../.."
work=build-fuzz/ring_reader
mkdir -p "$work/corpus"
[ -f build-fuzz/tree/build.ninja ] ||
  CXX=clang++ meson setup build-fuzz/tree -Doptimization=1 -Ddebug=false \
    -Dcpp_args='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' >/dev/null
libraries="profiler/recorder/librecorder.a formats/libformats.a unwinder/libunwinder.a"
cd build-fuzz/tree
# shellcheck disable=SC2086
ninja $libraries &&
  clang++ -std=c++20 -O1 -I../.. -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    ../../tests/fuzz/ring_reader.cpp $libraries -lfmt -lzstd -lz -lZydis -o "../../$work/fuzzer"
cd ../..
exec "$work/fuzzer" -max_total_time="${1:-60}" -max_len=4096 -timeout=10 -malloc_limit_mb=128 \
  -use_value_profile=1 -artifact_prefix="$work/" "$work/corpus"
