// Appends records to a thread's ring. A full ring refuses a record; it never makes anyone wait.
#pragma once

#include <algorithm>
#include <cstring>

#include "profiler/protocol/records.hpp"
#include "profiler/protocol/shared_memory.hpp"

namespace callsift::agent {

/// More than the ring's size if the program has overwritten the slot.
inline std::uint64_t unread_bytes(const protocol::Slot& slot) {
  return slot.written.load(std::memory_order_relaxed) -
         std::max(slot.consumed.load(std::memory_order_acquire),
                  slot.restarted_at.load(std::memory_order_relaxed));
}

/// Returns room for `size` bytes, or null. Only a thread's last record may use the last of the
/// ring.
std::byte* reserve(protocol::Slot& slot, protocol::RecordType type, std::size_t size);

/// Shows the reserved bytes to the recorder.
inline void commit(protocol::Slot& slot, std::size_t size) {
  slot.written.store(slot.written.load(std::memory_order_relaxed) + size,
                     std::memory_order_release);
}

template <class Record>
bool write_record(protocol::Slot& slot, protocol::RecordType type, Record record) {
  std::byte* place = reserve(slot, type, sizeof record);
  if (place == nullptr) return false;
  record.header = {type, sizeof record};
  std::memcpy(place, &record, sizeof record);
  commit(slot, sizeof record);
  return true;
}

/// A thread tells the recorder who last woke it only once it has something else to tell.
inline void send_once(protocol::Slot& slot, protocol::Link& pending) {
  if (pending.resumed_at == 0) return;
  write_record(slot, protocol::RecordType::link, pending);
  pending.resumed_at = pending.resumed_ns = 0;
}

}  // namespace callsift::agent
