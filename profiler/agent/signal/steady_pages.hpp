// Remembers which pages of unwind tables were readable, to spare later walks a system call for
// each. It holds only for modules that cannot be unloaded, and while the program leaves them alone.
#pragma once

#include <atomic>
#include <cstdint>

namespace callsift::agent {

/// At start-up.
void add_steady_range(std::uint64_t begin, std::uint64_t end);

/// Where to note that this page, by its number, is readable. Null if that may not last.
std::atomic<bool>* steady_mark_of(std::uint64_t page);

/// The program is about to unmap or protect this memory. True if that voids any marks, which a walk
/// that is under way may still be relying on.
bool give_up_steady_pages(std::uint64_t begin, std::uint64_t size);

}  // namespace callsift::agent
