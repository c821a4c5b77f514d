#include "profiler/agent/signal/program_memory.hpp"

#include <algorithm>
#include <cerrno>

#include "profiler/agent/signal/process_state.hpp"

namespace callsift::agent {

using protocol::kPageSize;

// The kernel copies the mask in before it finds that `how` is invalid. It ignores a null.
long probe_page(std::uint64_t page) {
  constexpr int kInvalidHow = -1;
  return system_call(SYS_rt_sigprocmask, kInvalidHow, page * kPageSize + sizeof(SignalMask), 0,
                     sizeof(SignalMask));
}

bool ProgramMemory::can_read(const void* address, std::size_t size) {
  const auto begin = reinterpret_cast<std::uint64_t>(address);
  if (begin == 0 || begin + size < begin) return false;
  if (process.is_confined) return true;
  for (std::uint64_t page = begin / kPageSize; page <= (begin + size - 1) / kPageSize; ++page) {
    if (page != readable_page_ && probe_page(page) == -EFAULT) return false;
    readable_page_ = page;
  }
  return true;
}

bool ProgramMemory::can_read_string(const char* text) {
  while (can_read(text, 1)) {
    do {
      if (*text++ == '\0') return true;
    } while (reinterpret_cast<std::uint64_t>(text) % kPageSize != 0);
  }
  return false;
}

bool ProgramMemory::can_read_strings(const char* const* list) {
  for (ProgramMemory strings; can_read(static_cast<const void*>(list), sizeof *list); ++list) {
    if (*list == nullptr) return true;
    if (!strings.can_read_string(*list)) return false;
  }
  return false;
}

bool can_overwrite(void* address, std::size_t size) {
  const auto begin = reinterpret_cast<std::uint64_t>(address);
  if (begin == 0 || begin + size < begin) return false;
  if (process.is_confined) return true;
  for (std::uint64_t at = begin; at < begin + size; at = (at / kPageSize + 1) * kPageSize) {
    const std::uint64_t word = std::min(at, begin + size - sizeof(SignalMask));
    if (system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, word, sizeof(SignalMask)) == -EFAULT) {
      return false;
    }
  }
  return true;
}

}  // namespace callsift::agent
