// Where a HotSpot JVM keeps its code, learnt from the tables in which it describes itself to
// debuggers. None of this changes once the JVM runs Java code.
#pragma once

#include <array>
#include <cstdint>

#include "unwinder/target.hpp"

namespace callsift::unwinder {

struct JvmLayout {
  struct Heap {
    CodeRange code;      // as reserved; only its start has memory behind it
    CodeRange segments;  // a byte for each segment of `code`, which leads to its block's start
    unsigned segment_bits = 0;
  };

  std::array<Heap, 4> heaps{};
  // Both are 0 while the JVM is starting, when it already runs a few stubs.
  std::uint64_t interpreter = 0;       // an address in its blob
  std::uint64_t call_stub_return = 0;  // where Java code returns to if native code has called it
  // Offsets in a block, and in the blob that follows the block's header.
  std::uint32_t block_is_used = 0;
  std::uint32_t blob_size = 0;
  std::uint32_t blob_header_size = 0;
  std::uint32_t blob_frame_size = 0;
  std::uint32_t method_stubs = 0;
  bool is_before_java_15 = false;

  const Heap* heap_holding(std::uint64_t address) const {
    for (const Heap& heap : heaps) {
      if (address - heap.code.begin < heap.code.end - heap.code.begin) return &heap;
    }
    return nullptr;
  }
};

/// The name of the file that holds HotSpot.
bool is_jvm_library(const char* path);

class JvmSearch {
 public:
  /// `library` is where the start of that file is mapped. False until the JVM has room for code,
  /// and for one that is not understood. Asking again is cheap.
  bool find(Target& memory, std::uint64_t library, JvmLayout& layout);

  static constexpr std::size_t kFieldCount = 18;

 private:
  bool read_table(Target& memory, std::uint64_t library);

  // An offset, or the address of a static one.
  std::array<std::uint64_t, kFieldCount> fields_{};
  bool has_fields_ = false;
  unsigned failures_ = 0;
};

}  // namespace callsift::unwinder
