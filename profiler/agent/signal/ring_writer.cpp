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
  const std::uint64_t unread = written - slot.consumed.load(std::memory_order_acquire);
  const std::size_t offset = written % kRingSize;
  const std::size_t needed = size + records_kept * sizeof(protocol::ThreadRecord);
  if (unread > kRingSize) return nullptr;

  const bool must_wrap = offset + size > kRingSize;
  const bool may_wrap = offset >= kUsualExtent && unread + needed <= offset / 4;
  const std::size_t padding = must_wrap || may_wrap ? kRingSize - offset : 0;
  if (unread + padding + needed > kRingSize) return nullptr;
  if (padding == 0) return &slot.ring[offset];

  const protocol::RecordHeader header{protocol::RecordType::padding,
                                      static_cast<std::uint32_t>(padding)};
  std::memcpy(&slot.ring[offset], &header, sizeof header);
  commit(slot, padding);
  return slot.ring.data();
}

}  // namespace callsift::agent
