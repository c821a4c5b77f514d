#include "profiler/agent/signal/python/interpreter_memory.hpp"

#include <algorithm>
#include <cerrno>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/signal/x86_64/processor.hpp"

namespace callsift::agent {
namespace {

using protocol::kPageSize;

constinit std::atomic<unsigned> readers{0};

}  // namespace

constinit std::array<std::atomic<std::uint64_t>, 2048> InterpreterMemory::marks{};

InterpreterMemory::InterpreterMemory(const unwinder::StackWindow& stack) : stack_(stack) {
  ++readers;
}

InterpreterMemory::~InterpreterMemory() { --readers; }

bool InterpreterMemory::can_read(std::uint64_t address, std::size_t size) {
  if (address - stack_.begin < stack_.size && size <= stack_.size - (address - stack_.begin)) {
    return true;
  }
  if (address < kPageSize || address + size < address) return false;
  for (std::uint64_t page = address / kPageSize; page <= (address + size - 1) / kPageSize; ++page) {
    const bool is_marked = mark_of(page).load(std::memory_order_relaxed) == ~page;
    if (page == just_probed_ || (is_marked && !is_in_doubt_)) continue;
    if (probe_page(page) != -EINVAL) return false;
    just_probed_ = page;
    if (!is_marked) mark_of(page).store(~page, std::memory_order_relaxed);
  }
  return true;
}

void InterpreterMemory::give_up(std::uint64_t address, std::uint64_t size) {
  // At its end, the interpreter frees the frames of threads that are still running native code.
  // A sample that begins after that knows it, but one that is under way does not.
  constexpr timespec kMoment{0, 50'000};
  constexpr int kSpins = 256, kSleeps = 10'000;
  for (int spins = 0; readers != 0 && spins < kSpins; ++spins) pause_in_spin();
  for (int sleeps = 0; readers != 0 && sleeps < kSleeps && owns_this_memory(); ++sleeps) {
    system_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &kMoment, 0);
  }
  const std::uint64_t first = address / kPageSize;
  const std::uint64_t count = size / kPageSize + 1;
  for (std::uint64_t index = 0; index < std::min<std::uint64_t>(count, marks.size()); ++index) {
    std::atomic<std::uint64_t>& mark = mark_of(first + index);
    if (~mark.load(std::memory_order_relaxed) - first < count) mark = 0;
  }
}

void InterpreterMemory::forget_readers() { readers = 0; }

}  // namespace callsift::agent
