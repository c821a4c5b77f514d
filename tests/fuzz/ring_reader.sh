#!/bin/bash
# Fuzzes the reading of shared memory under ASan and UBSan: tests/fuzz/ring_reader.sh [SECONDS]
# Needs clang and libclang-rt-dev. The corpus and any finding stay in build-fuzz/.
set -eu
cd "$(dirname "$0")/../.."
work=build-fuzz/ring_reader
mkdir -p "$work/corpus"
# What only looks at a live process comes uninstrumented from the build of scripts/test.
clang++ -std=c++20 -O1 -I. -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  tests/fuzz/ring_reader.cpp profiler/recorder/{ring_reader,recorded_slot,thread_ledger}.cpp \
  profiler/recorder/{address_space,cpu/calibration,journal,regions/process_regions}.cpp \
  profiler/recorder/{sharing/access_log,jit/jit_watch,cpu/{cpu_tally,tick_rhythm,rhythm_signs}}.cpp \
  build-test/{profiler/recorder/librecorder,formats/libformats,unwinder/libunwinder}.a \
  build-test/symbolizer/libsymbolizer.a -lfmt -lzstd -lz -lZydis -ldw -lelf -liberty -ldeflate \
  -llzma -o "$work/fuzzer"
exec "$work/fuzzer" -max_total_time="${1:-60}" -max_len=4096 -timeout=10 -malloc_limit_mb=128 \
  -use_value_profile=1 -artifact_prefix="$work/" "$work/corpus"
