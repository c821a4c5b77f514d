#include "profiler/agent/signal/python/python_stack.hpp"

#include <algorithm>
#include <cstring>

#include "cpython/code_reader.hpp"
#include "cpython/frame_reader.hpp"
#include "cpython/weaving.hpp"
#include "profiler/agent/signal/modules/in_process_target.hpp"
#include "profiler/agent/signal/modules/module_table.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/python/interpreter_memory.hpp"
#include "profiler/agent/signal/python/interpreters.hpp"
#include "profiler/agent/signal/ring_writer.hpp"

namespace callsift::agent {
namespace {

using cpython::Frame;
using protocol::RecordType;
using CodeReader = cpython::CodeReader<InterpreterMemory>;

constinit std::uint64_t forks = 0;

// One that is on the stack cannot be unloaded while we call it.
const Interpreter* interpreter_of(const unwinder::Trail& trail, unwinder::Walk walk) {
  const std::span known = interpreters();
  for (std::size_t index = walk.depth; index-- > 0;) {
    const auto found = std::ranges::find(known, trail.frame(index).module(), &Interpreter::module);
    if (found != known.end()) return &*found;
  }
  if (walk.depth == 0 || walk.stop == unwinder::Stop::root) return nullptr;
  InProcessTarget self;
  const unwinder::CodeModule* module = self.module_at(known.back().evaluation_begin);
  return module != nullptr && module->index == known.back().module ? &known.back() : nullptr;
}

// Where the interpreter keeps these two moves even between patch releases, so it is asked. Each
// function reads a variable, and the first then `pthread_getspecific`. Neither needs the GIL.
bool may_be_freed(const ThreadState& thread, const Interpreter& python) {
  return thread.tid != process.pid && reinterpret_cast<int (*)()>(python.is_finalizing)() != 0;
}

std::uint64_t own_state(const Interpreter& python) {
  return reinterpret_cast<std::uint64_t (*)()>(python.this_threads_state)();
}

[[gnu::noinline]] bool send_code(protocol::Slot& slot, InterpreterMemory& memory,
                                 cpython::CodeParts parts, std::uint64_t identity,
                                 std::uint8_t minor) {
  const std::array extents{&parts.name, &parts.file, &parts.lines};
  std::uint32_t size = sizeof(protocol::PythonCode);
  for (cpython::Extent* extent : extents) {
    if (extent->size != 0 && memory.view(extent->address, extent->size) == nullptr) *extent = {};
    size += extent->size;
  }
  const protocol::PythonCode record{.header = {RecordType::python_code, (size + 7) / 8 * 8},
                                    .identity = identity,
                                    .first_line = parts.first_line,
                                    .name_size = parts.name.size,
                                    .file_size = parts.file.size,
                                    .lines_size = parts.lines.size,
                                    .name_width = parts.name.width,
                                    .file_width = parts.file.width,
                                    .minor = minor};
  std::byte* place = reserve(slot, record.header.type, record.header.size);
  if (place == nullptr) return false;
  std::memcpy(place, &record, sizeof record);
  place += sizeof record;
  for (const cpython::Extent* extent : extents) {
    std::memcpy(place, reinterpret_cast<const void*>(extent->address), extent->size);
    place += extent->size;
  }
  commit(slot, record.header.size);
  return true;
}

// Puts each function's identity in place of its address.
bool identify_code(ThreadState& thread, InterpreterMemory& memory, const cpython::Layout& layout,
                   std::span<Frame> frames) {
  PythonStack& stack = *thread.python;
  CodeReader reader(memory, layout);
  std::uint64_t address = 0;
  std::uint64_t identity = 0;
  for (std::size_t index = 0; index < frames.size(); ++index) {
    Frame& frame = frames[frames.size() - 1 - index];
    if (frame.kind != Frame::Kind::function) continue;
    if (frame.word != address) identity = reader.identity_of(address = frame.word);
    frame.word = identity;
    if (index < stack.sent_depth && stack.sent[index].word == identity) continue;
    // Two places, or two functions of one stack might put each other out at every sample.
    std::uint64_t* places = &stack.sent_code[(identity >> 32) % (stack.sent_code.size() / 2) * 2];
    if (places[0] == identity || places[1] == identity) continue;
    if (!send_code(*thread.slot, memory, reader.parts_of(address), identity,
                   static_cast<std::uint8_t>(layout.minor))) {
      return false;
    }
    places[1] = std::exchange(places[0], identity);
  }
  return true;
}

bool send_change(protocol::Slot& slot, PythonStack& stack, cpython::Reading reading) {
  const std::size_t depth = reading.depth;
  std::size_t kept = 0;
  while (kept < std::min(depth, stack.sent_depth) &&
         stack.sent[kept] == stack.read[depth - 1 - kept]) {
    ++kept;
  }
  if (kept == depth && depth == stack.sent_depth && reading.is_cut == stack.sent_is_cut)
    return true;
  const std::size_t size = sizeof(protocol::PythonFrames) + (depth - kept) * sizeof(Frame);
  std::byte* place = reserve(slot, RecordType::python_frames, size);
  if (place == nullptr) return false;
  const protocol::PythonFrames record{{RecordType::python_frames, static_cast<std::uint32_t>(size)},
                                      static_cast<std::uint32_t>(kept),
                                      reading.is_cut};
  std::memcpy(place, &record, sizeof record);
  auto* out = reinterpret_cast<Frame*>(place + sizeof record);
  for (; kept < depth; ++kept) *out++ = stack.sent[kept] = stack.read[depth - 1 - kept];
  commit(slot, size);
  stack.sent_depth = depth;
  stack.sent_is_cut = reading.is_cut;
  return true;
}

}  // namespace

[[gnu::flatten]] bool send_python_stack(ThreadState& thread, unwinder::Walk walk) {
  PythonStack& stack = *thread.python;
  if (std::exchange(stack.forks, forks) != forks) {
    stack.sent_depth = 0;
    stack.sent_is_cut = false;
    std::ranges::fill(stack.sent_code, 0);
  }
  const unwinder::Trail& trail = thread.trail;
  cpython::Reading reading;
  if (const Interpreter* python = interpreter_of(trail, walk)) {
    InterpreterMemory memory(trail.stack());
    const cpython::Layout& layout = *cpython::layout_of(python->minor);
    cpython::FrameReader reader(memory, layout, stack.code_type, stack.read);
    // Asked only now that `memory` keeps others from unmapping.
    if (const protocol::Team* team = thread.walked_team; !may_be_freed(thread, *python)) {
      reading = team != nullptr ? reader.read_from({team->python_state, team->python_frame})
                                : reader.read(own_state(*python));
    }
    const std::span frames = std::span(stack.read).first(reading.depth);
    if (!identify_code(thread, memory, layout, frames)) return false;
    cpython::place_evaluations(frames, walk.depth,
                               [&](std::size_t index) { return trail.stack_pointer(index); });
  }
  return send_change(*thread.slot, stack, reading);
}

cpython::Caller own_python_caller(const ThreadState& thread) {
  if (interpreters().empty()) return {};
  const Interpreter& python = interpreters().back();
  // Only the program's own interpreter is sure not to be unloaded.
  if (find_permanent_module(python.evaluation_begin) == nullptr || may_be_freed(thread, python))
    return {};
  const std::uint64_t state = own_state(python);
  if (state == 0) return {};
  return {state, cpython::field(reinterpret_cast<const std::byte*>(state),
                                cpython::layout_of(python.minor)->thread.current)};
}

void forget_python_stacks() {
  ++forks;
  InterpreterMemory::forget_readers();
}

}  // namespace callsift::agent
