// The runtime that makes code in this process, if it is one that we know. The agent finds it
// itself, so that its first frames are walked. It remembers which pages of a JVM's code were
// readable, to spare each later walk several system calls for every frame.
#pragma once

#include <cstdint>

#include "unwinder/runtimes/jvm_layout.hpp"

namespace callsift::agent {

/// Where the start of its file is mapped.
void note_jvm_library(std::uint64_t begin);

unwinder::Runtime seek_runtime(unwinder::Target& memory);
/// Null until that has found one which has started.
const unwinder::JvmLayout* known_jvm();

/// Pages are given by their numbers.
bool is_readable_jvm_page(std::uint64_t page);
/// Does nothing for a page that is not the JVM's.
void note_readable_page(std::uint64_t page);
/// As `give_up_steady_pages`.
bool give_up_jvm_pages(std::uint64_t begin, std::uint64_t size);

}  // namespace callsift::agent
