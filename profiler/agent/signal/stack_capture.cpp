#include "profiler/agent/signal/stack_capture.hpp"

#include <algorithm>
#include <cerrno>

#include "profiler/agent/signal/modules/in_process_target.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/python/python_stack.hpp"
#include "profiler/agent/signal/ring_writer.hpp"
#include "profiler/agent/signal/stack_copy.hpp"

namespace callsift::agent {
namespace {

using unwinder::Frame;
using unwinder::Stop;

constinit unwinder::RuleCache rules;

// On a fiber, a goroutine or a signal stack there is no window, and each page is probed instead.
unwinder::StackWindow window_above(const ThreadState& thread, std::uint64_t stack_pointer) {
  if (stack_pointer < thread.stack_bottom || stack_pointer >= thread.stack_top) return {};
  const std::uint64_t begin =
      std::max(stack_pointer - kRedZone, stack_pointer & ~(protocol::kPageSize - 1));
  return {begin, thread.stack_top - begin, reinterpret_cast<const std::byte*>(begin)};
}

Frame frame_entering(InProcessTarget& self, std::uint64_t function) {
  unwinder::Registers entering;
  entering.set(unwinder::kInstructionPointer, function);
  return innermost_frame(self, entering);
}

}  // namespace

void run_on_walk_stack(ThreadState& thread, void (*work)(void*), void* argument) {
  if (thread.in_use.exchange(true, std::memory_order_acquire)) return;
  const InsideAgent inside;
  const int program_errno = errno;
  callsift_call_on_stack(argument, work, thread.walk_stack_top);
  errno = program_errno;
  thread.in_use.store(false, std::memory_order_release);
}

unwinder::Walk capture_stack(ThreadState& thread, unwinder::Registers& registers,
                             std::uint64_t callee) {
  InProcessTarget self;
  if (callee != 0) {
    thread.top_frame = frame_entering(self, callee);
  } else {
    thread.top_frame = process.can_unwind ? Frame{} : innermost_frame(self, registers);
  }
  if (!process.can_unwind) return {0, Stop::not_walked};
  const std::uint64_t start = now_ns();
  self.stack = window_above(thread, registers.value[unwinder::kStackPointer]);
  const unwinder::Walk walk = unwinder::walk(self, rules, registers, thread.trail);
  thread.sent_depth = std::min(thread.sent_depth, thread.trail.unchanged());
  if (walk.stop == Stop::no_unwind_data && self.awaits_rule() && !self.was_refused()) {
    send_stack_copy(*thread.slot, registers, self.stack);
  }
  thread.walk_ns = now_ns() - start;
  return {walk.depth, self.was_refused() ? Stop::busy : walk.stop};
}

void capture_only(ThreadState& thread, std::uint64_t function) {
  InProcessTarget self;
  thread.top_frame = frame_entering(self, function);
}

bool send_with_stack(ThreadState& thread, unwinder::Walk walk, protocol::RecordHeader& record,
                     protocol::StackChange& change) {
  if (process.interpreters.load(std::memory_order_relaxed) != 0) {
    if (!send_python_stack(thread, walk)) return false;
  }
  const bool has_top = thread.top_frame != Frame{};
  const std::size_t kept = std::min(thread.sent_depth, walk.depth);
  const std::size_t added = walk.depth - kept + (has_top ? 1 : 0);
  const std::size_t fixed_size = record.size;
  record.size += static_cast<std::uint32_t>(added * sizeof(Frame));
  change = {.kept = static_cast<std::uint16_t>(kept),
            .added = static_cast<std::uint16_t>(added),
            .stop = static_cast<std::uint8_t>(walk.stop)};
  std::byte* place = reserve(*thread.slot, record.type, record.size);
  if (place == nullptr) return false;
  std::memcpy(place, &record, fixed_size);
  auto* out = reinterpret_cast<Frame*>(place + fixed_size);
  for (std::size_t index = kept; index < walk.depth; ++index) *out++ = thread.trail.frame(index);
  if (has_top) *out = thread.top_frame;
  commit(*thread.slot, record.size);
  thread.sent_depth = walk.depth;
  return true;
}

}  // namespace callsift::agent
