// Remembers which pages of unwind tables were readable, to spare later walks a system call for
// each. It holds only for modules that cannot be unloaded, and while the program leaves them alone.
#pragma once

#include <atomic>
#include <cstdint>

namespace callsift::agent {

/// At start-up.
void add_steady_range(std::uint64_t begin, std::uint64_t end);

struct SteadyPage {
  std::atomic<bool>* was_readable = nullptr;  // null if that may not last
  std::uint64_t last_of_range =
      0;  // the first to go if the file is cut short, which nothing tells us
};

/// Pages are given by their numbers.
SteadyPage steady_page(std::uint64_t page);

/// The program is about to unmap or protect this memory. True if that voids any marks, which a walk
/// that is under way may still be relying on.
bool give_up_steady_pages(std::uint64_t begin, std::uint64_t size);

}  // namespace callsift::agent
