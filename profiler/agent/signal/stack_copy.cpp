#include "profiler/agent/signal/stack_copy.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "profiler/agent/signal/modules/in_process_target.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/signal/ring_writer.hpp"
#include "profiler/agent/signal/x86_64/processor.hpp"
#include "profiler/agent/signal/x86_64/processor_modes.hpp"
#include "unwinder/x86_64/go_steps.hpp"

namespace callsift::agent {
namespace {

using protocol::kPageSize;
using protocol::StackCopy;

// A walk steps over a buffer that the program has protected, but a copy would not.
std::span<const std::uint64_t> words_of_own_stack(std::uint64_t begin, std::size_t most) {
  const auto* words = reinterpret_cast<const std::uint64_t*>(begin);
  std::size_t count = 0;
  for (ProgramMemory memory; count < most && memory.can_read(&words[count], 8);) {
    count += (kPageSize - (begin + 8 * count) % kPageSize) / 8;
  }
  return {words, std::min(count, most)};
}

// Nothing says where a fiber's stack ends, and what lies beyond may be unmapped at any moment. Only
// the kernel can read that safely.
std::span<const std::uint64_t> words_of_other_stack(std::uint64_t begin,
                                                    std::span<std::uint64_t> room) {
  constexpr std::size_t kMostWords = 4096;
  if (!process.kernel_may_copy) {
    const auto* words = reinterpret_cast<const std::uint64_t*>(begin);
    return {words, ProgramMemory().can_read(words, 8) ? (kPageSize - begin % kPageSize) / 8 : 0};
  }
  // A piece for each page, since it copies none of a piece that it cannot read whole.
  std::array<iovec, kMostWords * 8 / kPageSize> pieces{};
  for (iovec& piece : pieces) {
    piece = {reinterpret_cast<void*>(begin), kPageSize - begin % kPageSize};
    begin += piece.iov_len;
  }
  const iovec to{room.data(), room.size_bytes()};
  const long size = system_call(SYS_process_vm_readv, system_call(SYS_gettid), &to, 1,
                                pieces.data(), pieces.size(), 0);
  return room.first(std::max(size, 0L) / 8);
}

struct Packed {
  std::size_t words = 0;
  std::size_t entries = 0;
};

// The two may begin at the same place.
[[gnu::no_sanitize_address]] Packed pack(std::span<const std::uint64_t> words,
                                         std::span<std::uint64_t> entries) {
  Packed done;
  for (std::uint64_t gap = 0; done.words < words.size() && done.entries < entries.size();
       ++done.words) {
    const std::uint64_t word = words[done.words];
    const bool is_kept = word != 0 && word >> StackCopy::kWordBits == 0;
    if (is_kept || gap == StackCopy::kLongestGap) {
      entries[done.entries++] = (is_kept ? word : 0) | gap << StackCopy::kWordBits;
      gap = 0;
    } else {
      ++gap;
    }
  }
  return done;
}

bool is_in_go(InProcessTarget& self, const unwinder::Registers& registers) {
  const protocol::Header* header = shared_header();
  const std::uint64_t go_code = header != nullptr ? header->go_code.load() : 0;
  const unwinder::CodeModule* module = go_code != 0 ? self.module_at(go_code) : nullptr;
  return module != nullptr && module->contains(registers.value[unwinder::kInstructionPointer]);
}

}  // namespace

void send_stack_copy(protocol::Slot& slot, const unwinder::Registers& registers,
                     unwinder::StackWindow window) {
  // Valgrind would complain of the words that were never written.
  if (runs_under_valgrind()) return;
  const std::uint64_t unread = unread_bytes(slot);
  // The last of the ring is for samples.
  if (unread > protocol::kRingSize / 16 * 15) return;
  // Go's frame pointers lead on from its first frames, also to other stacks. A large program needs
  // many rules at its start, and whole copies would fill the ring before those came.
  constexpr std::size_t kLongestChain = 2048;
  InProcessTarget self;
  const bool has_chain = is_in_go(self, registers);
  const bool is_brief = has_chain && unread > protocol::kRingSize / 16;
  const std::size_t most = (protocol::kRingSize - unread) / 4 / 8;
  std::byte* place = reserve(slot, protocol::RecordType::stack_copy, sizeof(StackCopy) + most * 8);
  if (place == nullptr) return;
  const std::span room(reinterpret_cast<std::uint64_t*>(place + sizeof(StackCopy)), most);

  const std::uint64_t stack_pointer = registers.value[unwinder::kStackPointer] / 8 * 8;
  const bool is_in_window = stack_pointer - window.begin < window.size;
  const std::uint64_t begin =
      is_in_window ? std::max((window.begin + 7) / 8 * 8, stack_pointer - kRedZone) : stack_pointer;
  const std::uint64_t size = std::min(window.begin + window.size - begin, StackCopy::kLongest);
  const std::size_t wanted = is_brief ? words_to_frame_pointer(registers, begin) : SIZE_MAX;
  const Packed packed =
      pack(is_in_window ? words_of_own_stack(begin, std::min(size / 8, wanted))
                        : words_of_other_stack(begin, room.first(std::min(most, wanted))),
           room);
  const std::span rest = room.subspan(packed.entries);
  const std::size_t links =
      has_chain
          ? follow_frame_pointers(self, registers, rest.first(std::min(rest.size(), kLongestChain)))
          : 0;
  const StackCopy record{{protocol::RecordType::stack_copy,
                          static_cast<std::uint32_t>(sizeof record + (packed.entries + links) * 8)},
                         begin,
                         static_cast<std::uint32_t>(packed.words * 8),
                         registers.known,
                         registers.value,
                         links};
  std::memcpy(place, &record, sizeof record);
  commit(slot, record.header.size);
}

}  // namespace callsift::agent
