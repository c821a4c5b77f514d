#include "unwinder/runtimes/jvm_blobs.hpp"

namespace callsift::unwinder {
namespace {

/// 0 if it is free. Each segment's byte says how many segments to go back, until one says 0.
std::uint64_t block_at(Target& memory, const JvmLayout::Heap& heap, std::uint64_t address) {
  constexpr unsigned kMostHops = 4096;
  constexpr std::uint8_t kFree = 0xff;
  std::uint64_t segment = (address - heap.code.begin) >> heap.segment_bits;
  for (unsigned hops = 0; hops < kMostHops; ++hops) {
    const std::uint64_t place = heap.segments.begin + segment;
    std::uint64_t word = 0;
    if (!memory.read(place / 8 * 8, word)) break;
    const auto back = static_cast<std::uint8_t>(word >> place % 8 * 8);
    if (back == 0) return heap.code.begin + (segment << heap.segment_bits);
    if (back == kFree || back > segment) break;
    segment -= back;
  }
  return 0;
}

}  // namespace

Blob blob_at(Runtime jvm, std::uint64_t address) {
  constexpr std::uint32_t kMostFrameWords = 1 << 17;
  const JvmLayout& layout = *jvm.layout;
  const JvmLayout::Heap* heap = layout.heap_holding(address);
  const std::uint64_t block = heap != nullptr ? block_at(*jvm.memory, *heap, address) : 0;
  if (block == 0) return {};
  const auto number_at = [&](std::uint64_t place) {
    std::uint64_t word = 0;
    return jvm.memory->read(place, word) ? static_cast<std::uint32_t>(word) : 0;
  };
  // A block's header is a length and this flag, padded to twice the length's size.
  if ((number_at(block + layout.block_is_used) & 0xff) != 1) return {};
  Blob blob{.kind = Blob::Kind::stubs, .begin = block + std::uint64_t{2} * layout.block_is_used};
  blob.end = blob.begin + number_at(blob.begin + layout.blob_size);
  const std::uint32_t header_size = number_at(blob.begin + layout.blob_header_size) & 0xffff;
  if (!blob.contains(address) || address < blob.begin + header_size || blob.end > heap->code.end) {
    return {};
  }
  const std::uint32_t words = number_at(blob.begin + layout.blob_frame_size);
  blob.frame_size = words <= kMostFrameWords ? words * 8 : 0;
  if (blob.contains(layout.interpreter)) {
    blob.kind = Blob::Kind::interpreter;
  } else if (header_size > layout.method_stubs) {  // no other kind has so long a header
    blob.kind = Blob::Kind::method;
    blob.handlers = blob.begin + number_at(blob.begin + layout.method_stubs);
  }
  return blob;
}

}  // namespace callsift::unwinder
