#include "profiler/agent/signal/ring_writer.hpp"

namespace callsift::agent {

using protocol::kRingSize;

std::byte* reserve(protocol::Slot& slot, protocol::RecordType type, std::size_t size) {
  // While the recorder keeps up, only this much of the ring ever becomes resident.
  constexpr std::size_t kUsualExtent = std::size_t{96} << 10;
  // A thread must be able to end, and brief ones that get its slot next to begin.
  const std::size_t records_kept = type == protocol::RecordType::thread_end     ? 0
                                   : type == protocol::RecordType::thread_start ? 2
                                                                                : 128;

  const std::uint64_t written = slot.written.load(std::memory_order_relaxed);
  const std::uint64_t unread = unread_bytes(slot);
  const std::size_t offset = written % kRingSize;
  const std::size_t needed = size + records_kept * sizeof(protocol::ThreadRecord);
  if (unread > kRingSize || needed > kRingSize) return nullptr;

  // Not by padding, which would leave a burst little room until the recorder's next turn.
  if (unread == 0 && offset >= kUsualExtent) {
    slot.restarted_at.store(written + kRingSize - offset, std::memory_order_relaxed);
    commit(slot, kRingSize - offset);
    return slot.ring.data();
  }

  const std::size_t padding = offset + size > kRingSize ? kRingSize - offset : 0;
  if (unread + padding + needed > kRingSize) return nullptr;
  if (padding == 0) return &slot.ring[offset];

  const protocol::RecordHeader header{protocol::RecordType::padding,
                                      static_cast<std::uint32_t>(padding)};
  std::memcpy(&slot.ring[offset], &header, sizeof header);
  commit(slot, padding);
  return slot.ring.data();
}

}  // namespace callsift::agent
