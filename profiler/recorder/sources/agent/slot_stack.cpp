#include "profiler/recorder/sources/agent/slot_stack.hpp"

#include "profiler/recorder/sources/agent/recorded_slot.hpp"

namespace callsift {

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

  const std::size_t kept = callers_ == 0 && callers.frames.empty() ? change.kept : 0;
  callers_ = callers.frames.size();
  path_.keep(kept);
  for (const CopiedCallers::Caller& caller : callers.frames)
    path_.push(space.location(caller.frame, caller.module));
  const std::vector<MappedModule*>& logged = process_.logged_modules;
  for (const unwinder::Frame frame : std::span(frames_).subspan(kept)) {
    MappedModule* module = frame.module() < logged.size() ? logged[frame.module()] : nullptr;
    path_.push(space.location(frame, module));
    stopped_in_vdso_ = module != nullptr && module->is_vdso;
  }
}

PlacedStack SlotStack::enter() { return path_.enter(process_.sink.journal, end_); }

}  // namespace callsift
