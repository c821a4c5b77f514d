#include "profiler/recorder/sources/agent/slot_stack.hpp"

#include "profiler/recorder/sources/agent/process_context.hpp"

namespace callsift {

SlotStack::SlotStack(ProcessContext& process) : process_(process), woven_(process.python) {}

void SlotStack::change(const protocol::StackChange& change, std::span<const unwinder::Frame> added,
                       const CopiedStack* copy) {
  AddressSpace& space = process_.space;
  process_.read_module_log();
  frames_.resize(change.kept);
  frames_.insert(frames_.end(), added.begin(), added.end());
  CopiedCallers callers{.end = static_cast<StackEnd>(change.stop)};
  if (callers.end == StackEnd::no_unwind_data && !frames_.empty()) {
    callers = process_.copied_stacks.callers_of(frames_.front(), copy);
  }
  end_ = callers.end;
  space.jit().saw_walk(end_);

  const bool is_woven = process_.python.has_runtime();
  std::size_t kept = callers_ == 0 && callers.frames.empty() && !is_cut_ ? change.kept : 0;
  if (is_woven) kept = std::min(kept, woven_.native_depth());
  callers_ = callers.frames.size();
  is_woven ? woven_.keep_native(kept) : path_.keep(kept);
  const auto push = [&](unwinder::Frame frame, MappedModule* module) {
    const LocationId location = space.location(frame, module);
    is_woven ? woven_.push_native(frame, module, location) : path_.push(location);
  };
  std::vector<std::uint64_t> stack_pointers;
  for (const CopiedCallers::Caller& caller : callers.frames) {
    push(caller.frame, caller.module);
    stack_pointers.push_back(caller.stack_pointer);
  }
  const std::vector<MappedModule*>& logged = process_.logged_modules;
  for (const unwinder::Frame frame : std::span(frames_).subspan(kept)) {
    MappedModule* module = frame.module() < logged.size() ? logged[frame.module()] : nullptr;
    push(frame, module);
    stopped_in_vdso_ = module != nullptr && module->is_vdso;
  }
  if (is_woven) end_ = woven_.weave_into(path_, end_, stack_pointers);
  const std::size_t shown = frames_before_signal();
  is_cut_ = !is_woven && shown < frames_.size();
  if (is_cut_) path_.keep(callers_ + shown);
}

// A sample that is due together with a signal of the program's, as often in Go, arrives on our way
// to that handler. Its time is the interrupted code's, and not the trampoline's between them.
std::size_t SlotStack::frames_before_signal() const {
  const std::vector<MappedModule*>& logged = process_.logged_modules;
  const auto is_ours = [&](unwinder::Frame frame) {
    const MappedModule* module = frame.module() < logged.size() ? logged[frame.module()] : nullptr;
    return module != nullptr && module->file == nullptr;
  };
  std::size_t depth = frames_.size();
  while (depth > 0 && is_ours(frames_[depth - 1])) --depth;
  const bool is_on_the_way = depth >= 2 && depth < frames_.size() &&
                             !frames_[depth - 1].is_return_address() &&
                             !frames_[depth - 2].is_return_address();
  return is_on_the_way ? depth - 1 : frames_.size();
}

PlacedStack SlotStack::enter() { return path_.enter(process_.sink.journal, end_); }

}  // namespace callsift
