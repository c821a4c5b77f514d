// The latest stack in one thread's ring, which each record gives as a change to the one before.
#pragma once

#include <span>
#include <vector>

#include "profiler/recorder/process/python/woven_stack.hpp"
#include "profiler/recorder/sink/stack_path.hpp"
#include "profiler/recorder/sources/agent/copied_stacks.hpp"
#include "profiler/recorder/sources/agent/ring_reader.hpp"

namespace callsift {

struct ProcessContext;

class SlotStack {
 public:
  explicit SlotStack(ProcessContext& process);

  /// `copy` may be null.
  void change(const protocol::StackChange& change, std::span<const unwinder::Frame> added,
              const CopiedStack* copy);
  /// For the changes that follow.
  void change_python(const SentFrames& sent) {
    woven_.change_python(sent.kept, sent.added, sent.is_cut);
  }
  /// Enters it in the recording.
  PlacedStack enter();

  /// Of the stack that was last entered.
  StackId caller() const { return path_.caller(); }
  bool stopped_in_vdso() const { return stopped_in_vdso_; }

 private:
  std::size_t frames_before_signal() const;

  ProcessContext& process_;
  std::vector<unwinder::Frame> frames_;  // as the agent knows them, outermost first
  std::size_t callers_ = 0;              // that were found outside those
  WovenStack woven_;                     // once the process has a Python, `path_` follows this
  bool is_cut_ = false;                  // `path_` lacks the innermost
  StackPath path_;
  StackEnd end_ = StackEnd::not_walked;
  bool stopped_in_vdso_ = false;
};

}  // namespace callsift
