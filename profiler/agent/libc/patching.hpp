// Changes a word in a loaded library, even where the loader has made it read-only.
#pragma once

#include <link.h>
#include <sys/mman.h>

#include <span>

#include "profiler/agent/libc/symbols.hpp"
#include "profiler/agent/signal/system_call.hpp"
#include "profiler/protocol/shared_memory.hpp"

namespace callsift::agent {

inline const Elf64_Phdr* segment_holding(const dl_phdr_info& object, Elf64_Word type,
                                         Elf64_Addr address) {
  for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type == type && address - segment.p_vaddr < segment.p_memsz) return &segment;
  }
  return nullptr;
}

template <class Value>
void overwrite(const dl_phdr_info& object, const Value& place, Value value) {
  using protocol::kPageSize;
  const auto at = reinterpret_cast<std::uint64_t>(&place);
  const Elf64_Addr address = at - object.dlpi_addr;
  const Elf64_Phdr* loaded = segment_holding(object, PT_LOAD, address);
  if (place == value || loaded == nullptr) return;
  // Once it has relocated this segment, the loader makes its whole pages read-only.
  const Elf64_Phdr* fixed = segment_holding(object, PT_GNU_RELRO, address);
  const bool is_read_only =
      (loaded->p_flags & PF_W) == 0 ||
      (fixed != nullptr && address / kPageSize < (fixed->p_vaddr + fixed->p_memsz) / kPageSize);
  const int rights = PROT_READ | ((loaded->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  const std::uint64_t page = at / kPageSize * kPageSize;
  if (is_read_only && system_call(SYS_mprotect, page, kPageSize, rights | PROT_WRITE) != 0) return;
  const_cast<volatile Value&>(place) = value;
  if (is_read_only) system_call(SYS_mprotect, page, kPageSize, rights);
}

/// The same in whichever library holds the place.
inline void overwrite_in_library(void*& place, void* value) {
  std::pair<void**, void*> change(&place, value);
  CALLSIFT_LIBC(dl_iterate_phdr)
  (
      [](dl_phdr_info* object, std::size_t, void* argument) {
        const auto [at, wanted] = *static_cast<decltype(change)*>(argument);
        overwrite(*object, *at, wanted);
        return 0;
      },
      &change);
}

}  // namespace callsift::agent
