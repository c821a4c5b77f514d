// Finds the piece of a JVM's code that holds an address. The JVM calls such a piece a blob.
#pragma once

#include "unwinder/runtimes/jvm_layout.hpp"

namespace callsift::unwinder {

struct Blob {
  enum class Kind : std::uint8_t { none, interpreter, method, stubs };

  Kind kind = Kind::none;
  std::uint32_t frame_size = 0;  // in bytes, with the return address; 0 if it has no fixed one
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t handlers = 0;  // of a method: where its body ends

  bool contains(std::uint64_t address) const { return address - begin < end - begin; }
};

/// Of the kind `none` if the room is free, or what describes it makes no sense.
Blob blob_at(Runtime jvm, std::uint64_t address);

}  // namespace callsift::unwinder
