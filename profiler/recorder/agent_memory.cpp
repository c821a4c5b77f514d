#include "profiler/recorder/agent_memory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "profiler/recorder/memory_file.hpp"

#ifndef F_ADD_SEALS  // before glibc 2.27, and the kernel's own header clashes with <fcntl.h>
enum { F_ADD_SEALS = 1033, F_SEAL_SEAL = 1, F_SEAL_SHRINK = 2, F_SEAL_GROW = 4 };
#endif

namespace callsift {

AgentMemory::AgentMemory(const protocol::Ticket& ticket) {
  const std::string name = fmt::format("{}{:016x}", kMemoryNamePrefix, ticket.socket_name);
  file_ = make_memory_file(name.c_str());
  // Only pages that are touched exist, but a limit on the size of files counts them all.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  while (slot_count_ > 1 && protocol::file_size(slot_count_) > limit.rlim_max) --slot_count_;
  const rlimit widest{limit.rlim_max, limit.rlim_max};
  setrlimit(RLIMIT_FSIZE, &widest);
  const int sized = ftruncate(file_.get(), static_cast<off_t>(protocol::file_size(slot_count_)));
  setrlimit(RLIMIT_FSIZE, &limit);
  // Sealed, or the program could shrink it and so kill us with SIGBUS.
  if (sized != 0 || fchmod(file_.get(), 0600) != 0 ||
      fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw_errno("cannot make memory to share with it");
  }
  header_ = map(0, protocol::kHeaderSize);
  if (!header_) throw_errno("cannot make memory to share with it");
}

void AgentMemory::Unmap::operator()(void* address) const { munmap(address, size); }

AgentMemory::Mapped AgentMemory::map(std::size_t offset, std::size_t size) const {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(),
                       static_cast<off_t>(offset));
  return {address == MAP_FAILED ? nullptr : address, Unmap{size}};
}

protocol::Slot* AgentMemory::map_new_slot() {
  const auto next = static_cast<std::uint32_t>(slots_.size());
  if (next >= std::min(header().slots_used.load(), slot_count_)) return nullptr;
  Mapped slot = map(protocol::slot_offset(next), protocol::kSlotSize);
  if (!slot) return nullptr;
  return static_cast<protocol::Slot*>(slots_.emplace_back(std::move(slot)).get());
}

}  // namespace callsift
