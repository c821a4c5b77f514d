// Reads the interpreter's objects without faulting, and as a rule without a system call. What a
// running frame leads to is alive, so a page that held such an object is not probed again until the
// program unmaps it. What may be left over from a frame that has ended is always probed.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "profiler/protocol/shared_memory.hpp"
#include "unwinder/target.hpp"

namespace callsift::agent {

/// A cpython::Memory, for one sample. While it exists, other threads wait before they unmap.
class InterpreterMemory {
 public:
  explicit InterpreterMemory(const unwinder::StackWindow& stack);
  InterpreterMemory(const InterpreterMemory&) = delete;
  InterpreterMemory& operator=(const InterpreterMemory&) = delete;
  ~InterpreterMemory();

  [[gnu::always_inline]] const std::byte* view(std::uint64_t address, std::size_t size) {
    const std::uint64_t page = address / protocol::kPageSize;
    const bool is_known = !is_in_doubt_ && (address + size - 1) / protocol::kPageSize == page &&
                          mark_of(page).load(std::memory_order_relaxed) == ~page;
    return is_known || can_read(address, size) ? reinterpret_cast<const std::byte*>(address)
                                               : nullptr;
  }
  void doubt(bool is_in_doubt) { is_in_doubt_ = is_in_doubt; }

  /// The program is about to unmap or protect this memory.
  static void give_up(std::uint64_t address, std::uint64_t size);
  /// In a fork child.
  static void forget_readers();

 private:
  /// Holds the complement of a page's number, so that none matches at first.
  static std::atomic<std::uint64_t>& mark_of(std::uint64_t page) {
    return marks[page % marks.size()];
  }
  bool can_read(std::uint64_t address, std::size_t size);

  static std::array<std::atomic<std::uint64_t>, 2048> marks;

  unwinder::StackWindow stack_;
  std::uint64_t just_probed_ = 0;
  bool is_in_doubt_ = false;
};

}  // namespace callsift::agent
