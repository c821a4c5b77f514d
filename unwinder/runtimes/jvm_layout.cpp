#include "unwinder/runtimes/jvm_layout.hpp"

#include "unwinder/dynamic_section.hpp"
#include "unwinder/exported_symbols.hpp"

namespace callsift::unwinder {
namespace {

enum Field : std::uint8_t {
  kOnlyHeap,  // until Java 8
  kHeaps,
  kArrayData,
  kHeapMemory,
  kHeapSegments,
  kSegmentBits,
  kSpaceBegin,
  kSpaceEnd,
  kBlockIsUsed,
  kInterpreter,
  kQueueBuffer,
  kCallStubReturn,
  kBlobSize,
  kBlobHeaderSize,
  kBlobFrameSize,
  kMethodStubs,
  kArrayLength,
  kOldArrayLength,
};

struct FieldName {
  const char* type;
  const char* field;
};

constexpr std::array<FieldName, JvmSearch::kFieldCount> kNames = {{
    {"CodeCache", "_heap"},
    {"CodeCache", "_heaps"},
    {"GrowableArray<int>", "_data"},
    {"CodeHeap", "_memory"},
    {"CodeHeap", "_segmap"},
    {"CodeHeap", "_log2_segment_size"},
    {"VirtualSpace", "_low_boundary"},
    {"VirtualSpace", "_high_boundary"},
    {"HeapBlock::Header", "_used"},
    {"AbstractInterpreter", "_code"},
    {"StubQueue", "_stub_buffer"},
    {"StubRoutines", "_call_stub_return_address"},
    {"CodeBlob", "_size"},
    {"CodeBlob", "_header_size"},
    {"CodeBlob", "_frame_size"},
    {"nmethod", "_stub_offset"},
    {"GrowableArrayBase", "_len"},
    {"GenericGrowableArray", "_len"},
}};

constexpr std::uint64_t kAbsent = UINT64_MAX;

/// 0 for what cannot be read, which no address or size that we need can be.
std::uint64_t word_at(Target& memory, std::uint64_t address) {
  std::uint64_t word = 0;
  return memory.read(address, word) ? word : 0;
}

using Fields = std::array<std::uint64_t, JvmSearch::kFieldCount>;

bool read_heap(Target& memory, const Fields& fields, std::uint64_t address, JvmLayout::Heap& heap) {
  constexpr std::uint64_t kLargestHeap = std::uint64_t{1} << 32;
  const auto space = [&](Field field) {
    return CodeRange{word_at(memory, address + fields[field] + fields[kSpaceBegin]),
                     word_at(memory, address + fields[field] + fields[kSpaceEnd])};
  };
  heap = {space(kHeapMemory), space(kHeapSegments),
          static_cast<std::uint32_t>(word_at(memory, address + fields[kSegmentBits]))};
  const std::uint64_t size = heap.code.end - heap.code.begin;
  const std::uint64_t segments = heap.segments.end - heap.segments.begin;
  return heap.code.begin != 0 && heap.segments.begin != 0 && size <= kLargestHeap &&
         segments <= kLargestHeap && heap.segment_bits >= 4 && heap.segment_bits <= 16 &&
         size >> heap.segment_bits <= segments;
}

bool read_heaps(Target& memory, const Fields& fields, JvmLayout& layout) {
  if (fields[kHeaps] == kAbsent) {
    return read_heap(memory, fields, word_at(memory, fields[kOnlyHeap]), layout.heaps[0]);
  }
  const std::uint64_t array = word_at(memory, fields[kHeaps]);
  const Field length = fields[kArrayLength] != kAbsent ? kArrayLength : kOldArrayLength;
  const auto count = static_cast<std::uint32_t>(word_at(memory, array + fields[length]));
  const std::uint64_t heaps = word_at(memory, array + fields[kArrayData]);
  if (count > layout.heaps.size()) return false;
  for (std::size_t index = 0; index < count; ++index) {
    if (!read_heap(memory, fields, word_at(memory, heaps + index * 8), layout.heaps[index])) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool is_jvm_library(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path) {
    if (*path == '/') name = path + 1;
  }
  return is_same_name(name, "libjvm.so");
}

bool JvmSearch::read_table(Target& memory, std::uint64_t library) {
  constexpr unsigned kMostEntries = 4096;
  const ExportedSymbols symbols(memory, library);
  const auto value = [&](const char* name) { return word_at(memory, symbols.find(name)); };
  const std::uint64_t stride = value("gHotSpotVMStructEntryArrayStride");
  const std::uint64_t type_name = value("gHotSpotVMStructEntryTypeNameOffset");
  const std::uint64_t field_name = value("gHotSpotVMStructEntryFieldNameOffset");
  const std::uint64_t is_static = value("gHotSpotVMStructEntryIsStaticOffset");
  const std::uint64_t offset = value("gHotSpotVMStructEntryOffsetOffset");
  const std::uint64_t address = value("gHotSpotVMStructEntryAddressOffset");
  for (std::uint64_t& field : fields_) field = kAbsent;
  std::uint64_t entry = value("gHotSpotVMStructs");
  std::uint64_t last_type = 0;
  std::uint32_t of_that_type = 0;  // a bit for each of kNames
  for (unsigned count = 0; count < kMostEntries; ++count, entry += stride) {
    const std::uint64_t type = word_at(memory, entry + type_name);
    if (type == 0) break;
    if (type != last_type) {
      last_type = type;
      of_that_type = 0;
      for (unsigned index = 0; index < kFieldCount; ++index) {
        if (holds_text(memory, type, kNames[index].type)) of_that_type |= 1U << index;
      }
    }
    for (unsigned index = 0; of_that_type >> index != 0; ++index) {
      if ((of_that_type >> index & 1) != 0 &&
          holds_text(memory, word_at(memory, entry + field_name), kNames[index].field)) {
        const bool has_address = (word_at(memory, entry + is_static) & UINT32_MAX) != 0;
        fields_[index] = word_at(memory, entry + (has_address ? address : offset));
      }
    }
  }
  for (unsigned index = kHeapMemory; index <= kMethodStubs; ++index) {
    if (fields_[index] == kAbsent) return false;
  }
  return true;
}

bool JvmSearch::find(Target& memory, std::uint64_t library, JvmLayout& layout) {
  // The library's constructors fill the table in, so it may be too early once or twice.
  constexpr unsigned kMostFailures = 8;
  if (!has_fields_ && failures_ < kMostFailures) {
    has_fields_ = read_table(memory, library);
    ++failures_;
  }
  if (!has_fields_) return false;
  const auto offset = [&](Field field) { return static_cast<std::uint16_t>(fields_[field]); };
  // The heaps are all there before the interpreter is.
  layout = {.interpreter =
                word_at(memory, word_at(memory, fields_[kInterpreter]) + fields_[kQueueBuffer]),
            .call_stub_return = word_at(memory, fields_[kCallStubReturn]),
            .block_is_used = offset(kBlockIsUsed),
            .blob_size = offset(kBlobSize),
            .blob_header_size = offset(kBlobHeaderSize),
            .blob_frame_size = offset(kBlobFrameSize),
            .method_stubs = offset(kMethodStubs),
            .is_before_java_15 = fields_[kOldArrayLength] != kAbsent};
  if (!read_heaps(memory, fields_, layout)) return false;
  if (!layout.heap_holding(layout.interpreter) || !layout.heap_holding(layout.call_stub_return)) {
    layout.interpreter = layout.call_stub_return = 0;
  }
  return layout.heaps[0].code.begin != 0;
}

}  // namespace callsift::unwinder
