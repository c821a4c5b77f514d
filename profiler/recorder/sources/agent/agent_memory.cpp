#include "profiler/recorder/sources/agent/agent_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <tuple>

#include "profiler/protocol/shared_file.hpp"

namespace callsift {
namespace {

Descriptor make_largest_file(const protocol::Ticket& ticket) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  std::uint32_t slots = protocol::kMaxSlots;
  while (slots > 1 && protocol::file_size(slots) > limit.rlim_max) --slots;
  const rlimit widest{limit.rlim_max, limit.rlim_max};
  setrlimit(RLIMIT_FSIZE, &widest);
  Descriptor file(make_shared_file(ticket, slots));
  setrlimit(RLIMIT_FSIZE, &limit);
  if (!file) throw_errno("cannot make memory to share with it");
  return file;
}

}  // namespace

AgentMemory::AgentMemory(const protocol::Ticket& ticket, Descriptor brought)
    : file_(brought ? std::move(brought) : make_largest_file(ticket)),
      slot_count_(protocol::slots_in_shared_file(file_.get())) {
  if (slot_count_ == 0) {
    throw std::system_error(EINVAL, std::generic_category(), "its shared memory is not sealed");
  }
  fchmod(file_.get(), 0600);
  header_ = map(0, protocol::kHeaderSize);
  rest_of_file_ = map(protocol::slot_offset(0), protocol::kPageSize);
  if (!header_ || !rest_of_file_) throw_errno("cannot make memory to share with it");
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
  // Growing a mapping needs no descriptor.
  void* grown = mremap(rest_of_file_.get(), protocol::kPageSize,
                       protocol::kSlotSize + protocol::kPageSize, MREMAP_MAYMOVE);
  if (grown == MAP_FAILED) return nullptr;
  std::ignore = rest_of_file_.release();
  rest_of_file_.reset(static_cast<std::byte*>(grown) + protocol::kSlotSize);
  Mapped slot(grown, Unmap{protocol::kSlotSize});
  return static_cast<protocol::Slot*>(slots_.emplace_back(std::move(slot)).get());
}

}  // namespace callsift
