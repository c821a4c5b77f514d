#include "unwinder/walk.hpp"

#include <cstddef>
#include <cstring>
#include <utility>

#include "unwinder/runtimes/jvm_layout.hpp"
#include "unwinder/runtimes/x86_64/steps.hpp"
#include "unwinder/x86_64/code_patterns.hpp"
#include "unwinder/x86_64/decoder.hpp"
#include "unwinder/x86_64/generated_code.hpp"
#include "unwinder/x86_64/go_steps.hpp"
#include "unwinder/x86_64/prologues.hpp"

namespace callsift::unwinder {
namespace {

using Kind = Rule::Kind;

constexpr std::uint32_t kTracked =
    Registers::bit(kRip) | Registers::bit(kRsp) | Registers::bit(kRbp) | Registers::bit(kRbx);

Frame frame_of(const Registers& registers, ModuleIndex module) {
  const std::uint64_t address = registers.value[kRip];
  return registers.after_call ? Frame(ReturnAddress{address}, module)
                              : Frame(Instruction{address}, module);
}

// Where a walk without a Trail puts its frames.
class FrameList {
 public:
  FrameList(std::span<Frame> frames, std::uint64_t* stack_pointers)
      : frames_(frames), stack_pointers_(stack_pointers) {}

  std::size_t depth() const { return depth_; }
  bool is_full() const { return depth_ == frames_.size(); }
  bool rejoins(Target&, Frame, const Registers&) const { return false; }
  Frame& push(Frame frame, const Registers& registers) {
    if (stack_pointers_ != nullptr) stack_pointers_[depth_] = registers.value[kRsp];
    return frames_[depth_++] = frame;
  }
  void note_rule(Rule) const {}
  void note_read(std::uint64_t) const {}

 private:
  std::span<Frame> frames_;
  std::uint64_t* stack_pointers_;
  std::size_t depth_ = 0;
};

// Tells `output` of each word that a rare step reads, other than the module's own unwind data.
template <class Output>
class NotingTarget final : public Target {
 public:
  NotingTarget(Target& target, const CodeModule& module, Output& output)
      : target_(target), module_(module), output_(output) {}

  bool read(std::uint64_t address, std::uint64_t& word) override {
    if (!module_.contains(address)) output_.note_read(address);
    return target_.read(address, word);
  }
  const CodeModule* module_at(std::uint64_t address) override { return target_.module_at(address); }

 private:
  Target& target_;
  const CodeModule& module_;
  Output& output_;
};

template <class Output>
class Walker {
 public:
  Walker(Target& target, RuleCache& rules, Registers& registers, Output& output)
      : target_(target),
        stack_(target.stack),
        rules_(rules),
        registers_(registers),
        output_(output) {}

  Stop run() {
    static constexpr CodeModule kNowhere;
    const CodeModule* module = &kNowhere;
    while (!output_.is_full()) {
      const std::uint64_t address = registers_.value[kRip] - (registers_.after_call ? 1 : 0);
      if (!module->contains(address)) module = target_.module_at(address);
      if (module == nullptr && is_generated(address)) {
        module = &kNowhere;
        const Frame here = frame_of(registers_, kNoModule);
        if (output_.rejoins(target_, here, registers_)) return Stop::root;
        if (!generated_step(output_.push(here, registers_))) return stop_;
        continue;
      }
      if (module == nullptr) {
        // A return address outside all code may be any garbage, so it does not become a frame.
        if (!registers_.after_call) output_.push(frame_of(registers_, kNoModule), registers_);
        return Stop::unknown_code;
      }
      const Frame here = frame_of(registers_, module->index);
      if (output_.rejoins(target_, here, registers_)) return Stop::root;
      Frame& frame = output_.push(here, registers_);
      Rule rule;
      if (!rules_.find(here, rule) && !decode(*module, here, rule)) return Stop::busy;
      output_.note_rule(rule);
      const bool stepped =
          rule.kind <= Kind::from_rbx ? step(rule) : rare_step(*module, frame, rule);
      if (!stepped) return stop_;
    }
    return Stop::too_deep;
  }

 private:
  bool fail(Stop stop) {
    stop_ = stop;
    return false;
  }

  [[gnu::always_inline, gnu::no_sanitize_address]] bool read(std::uint64_t address,
                                                             std::uint64_t& word) {
    const std::uint64_t offset = address - stack_.begin;
    if (offset >= stack_.size || stack_.size - offset < sizeof word) [[unlikely]] {
      return target_.read(address, word);
    }
    std::memcpy(&word, stack_.bytes + offset, sizeof word);
    return true;
  }

  [[gnu::noinline]] bool decode(const CodeModule& module, Frame frame, Rule& rule) {
    if (!target_.enter_decoder()) return false;
    rule = decode_rule(target_, module, frame);
    target_.leave_decoder();
    rules_.insert(frame, rule);
    return true;
  }

  [[gnu::always_inline]] void restore(unsigned number, std::uint64_t cfa, std::int8_t slot) {
    if (slot == 0) return;
    const std::uint64_t address = cfa + slot * 8;
    if (read(address, registers_.value[number])) {
      registers_.known |= Registers::bit(number);
    } else if (address >= registers_.value[kRsp]) {
      // One below has been popped, though the rule still names it. A copy of the stack lacks those.
      registers_.known &= ~Registers::bit(number);
    }
  }

  [[gnu::always_inline]] bool step(Rule rule) {
    std::uint64_t cfa = registers_.value[kRsp];
    if (rule.kind != Kind::from_rsp) {
      const unsigned base = rule.kind == Kind::from_rbp ? kRbp : kRbx;
      if (!registers_.knows(base)) return fail(Stop::unknown_register);
      cfa = registers_.value[base];
    }
    cfa += rule.cfa_offset;
    // Only a frame that keeps its base in another register can have switched stacks. One that was
    // interrupted may have popped its return address, as OCaml does on its way into C.
    if (cfa <= registers_.value[kRsp] &&
        (cfa == registers_.value[kRsp] ? registers_.after_call : rule.kind == Kind::from_rsp)) {
      return fail(Stop::bad_unwind_data);
    }
    return step_to(cfa, rule);
  }

  [[gnu::always_inline]] bool step_to(std::uint64_t cfa, Rule rule) {
    if (!read(cfa - 8, registers_.value[kRip])) return fail(Stop::unreadable_memory);
    restore(kRbp, cfa, rule.rbp_slot);
    restore(kRbx, cfa, rule.rbx_slot);
    registers_.value[kRsp] = cfa;
    registers_.known &= kTracked;
    registers_.after_call = true;
    return true;
  }

  [[gnu::noinline]] bool rare_step(const CodeModule& module, Frame& frame, Rule rule) {
    // Trampolines are "returned to" at their first byte, though they never made a call.
    if (rule.kind == Kind::signal_frame || frame.address() == target_.fiber_root) {
      frame = Frame(Instruction{frame.address()}, frame.module());
    }
    switch (rule.kind) {
      case Kind::root:
        return fail(Stop::root);
      case Kind::signal_frame:
        return step_out_of_signal();
      case Kind::elaborate:
        return elaborate_step(module, frame);
      case Kind::missing:
        return step_beyond_tables(module, frame);
      default:
        return fail(Stop::bad_unwind_data);
    }
  }

  bool step_beyond_tables(const CodeModule& module, Frame frame) {
    if (runtime().engine == Engine::v8 && built_in_step()) return true;
    const Rule rule = target_.rule_beyond_tables(module, frame);
    output_.note_rule(rule);
    if (rule.kind == Kind::missing) {
      // A runtime may keep code that it has generated in its file.
      return (target_.has_generated_code() && inferred_step(frame)) || fail(Stop::no_unwind_data);
    }
    if (rule.kind <= Kind::root && rule.is_guess == 0) rules_.insert(frame, rule);
    if (rule.kind == Kind::root) return fail(Stop::root);
    if (rule.kind == Kind::elaborate) {
      output_.note_rule({});  // nothing has noted its reads
      return target_.step_beyond_tables(module, frame, registers_, stop_);
    }
    if (rule.kind == Kind::go) {
      output_.note_rule({});
      return step_in_go(target_, rule, registers_, stop_);
    }
    const Registers before = registers_;
    if (!(rule.kind <= Kind::from_rbx ? step(rule) : realigned_step(rule))) return false;
    if (rule.is_guess == 0) return true;
    if (rule.keeps_registers != 0) registers_.known |= before.known & ~kTracked;
    if (rule.rbp_slot == Rule::kLost) registers_.known &= ~Registers::bit(kRbp);
    if (rule.rbx_slot == Rule::kLost) registers_.known &= ~Registers::bit(kRbx);
    if (has_reached_a_caller()) return true;
    registers_ = before;
    return fail(Stop::no_unwind_data);
  }

  bool has_reached_a_caller() {
    const std::uint64_t address = registers_.value[kRip];
    if (std::exchange(last_caller_, address) == address) return true;  // as in a recursion
    if (target_.module_at(address - 1) == nullptr) return target_.is_generated_code(address - 1);
    const Frame caller(ReturnAddress{address}, kNoModule);
    return follows_call(target_, address) || is_signal_trampoline(target_, caller) ||
           is_end_of_context(target_, caller) || is_end_of_boost_fiber(target_, caller);
  }

  bool realigned_step(Rule rule) {
    if (rule.kind != Kind::from_register && rule.kind != Kind::from_slot) {
      return fail(Stop::bad_unwind_data);
    }
    if (!registers_.knows(rule.base)) return fail(Stop::unknown_register);
    if (rule.kind == Kind::from_register) output_.note_rule({});  // a trail does not compare it
    std::uint64_t cfa = registers_.value[rule.base];
    if (rule.kind == Kind::from_slot) {
      output_.note_read(cfa + rule.slot());
      if (!read(cfa + rule.slot(), cfa)) return fail(Stop::unreadable_memory);
    }
    cfa += rule.kind == Kind::from_slot ? rule.added_to_slot() : rule.cfa_offset;
    if (cfa <= registers_.value[kRsp]) return fail(Stop::bad_unwind_data);
    for (const std::int8_t slot : {std::int8_t{-1}, rule.rbp_slot, rule.rbx_slot}) {
      if (slot != 0) output_.note_read(cfa + slot * 8);
    }
    return step_to(cfa, rule);
  }

  const Runtime& runtime() {
    if (runtime_.memory == nullptr) runtime_ = target_.runtime();
    return runtime_;
  }

  bool is_in_jvm(std::uint64_t address) {
    return runtime().layout != nullptr && runtime_.layout->heap_holding(address) != nullptr;
  }

  // An engine's newest code is walked before the recorder has told of it.
  [[gnu::noinline]] bool is_generated(std::uint64_t address) {
    return is_in_jvm(address) || target_.is_generated_code(address) ||
           (runtime_.engine != Engine::none && (!registers_.after_call || is_vouched_for_ ||
                                                follows_call(*runtime_.memory, address + 1)));
  }

  [[gnu::noinline]] bool generated_step(Frame& frame) {
    const bool is_java = is_in_jvm(frame.lookup_address());
    if (!is_java && runtime_.engine == Engine::none) {
      return inferred_step(frame) || fail(Stop::unknown_code);
    }
    const auto leave = is_java                         ? step_in_jvm
                       : runtime_.engine == Engine::v8 ? step_in_v8
                                                       : step_in_beam;
    const std::uint64_t rbp = registers_.value[kRbp];
    const RuntimeStep step = leave(target_, runtime_, registers_);
    output_.note_rule(step.rule);
    if (step.rule.kind == Kind::elaborate) {
      for (const std::uint64_t address : {rbp - 8, rbp, rbp + 8}) output_.note_read(address);
    }
    if (step.stop == Stop::root && !follows_call(*runtime_.memory, frame.address())) {
      frame = Frame(Instruction{frame.address()}, frame.module());  // it was planted
    }
    is_vouched_for_ = !is_java && target_.module_at(registers_.value[kRip] - 1) == nullptr;
    return step.stop == Stop::not_walked || fail(step.stop);
  }

  // V8's built-in functions lie in its file, beside assembly of other kinds. Unlike that, they are
  // called only by V8's own code, or through an entry.
  [[gnu::noinline]] bool built_in_step() {
    Registers caller = registers_;
    const RuntimeStep step = step_in_v8(target_, runtime_, caller);
    if (step.stop != Stop::not_walked) return false;
    const CodeModule* module = target_.module_at(caller.value[kRip] - 1);
    if (module != nullptr && !step.may_leave_runtime) {
      const Frame frame = frame_of(caller, module->index);
      Rule rule;
      if (!rules_.find(frame, rule) && !decode(*module, frame, rule)) return false;
      if (rule.kind != Kind::missing) return false;
    }
    output_.note_rule(step.rule);
    registers_ = caller;
    return true;
  }

  [[gnu::noinline]] bool inferred_step(Frame frame) {
    const Rule rule = infer_rule(target_, frame, registers_);
    if (rule.kind == Kind::missing) return false;
    output_.note_rule(rule);
    // Nothing says where a function with a frame has put its caller's rbx.
    if (rule.kind == Kind::from_rbp) registers_.known &= ~Registers::bit(kRbx);
    return step(rule);
  }

  bool step_out_of_signal() {
    const std::uint64_t saved = registers_.value[kRsp] + offsetof(ucontext_t, uc_mcontext.gregs);
    for (unsigned number = 0; number < kRegisterCount; ++number) {
      std::uint64_t value = 0;
      output_.note_read(saved + kContextSlot[number] * 8);
      if (!read(saved + kContextSlot[number] * 8, value)) return fail(Stop::unreadable_memory);
      registers_.set(number, value);
    }
    registers_.after_call = false;
    return true;
  }

  bool elaborate_step(const CodeModule& module, Frame frame) {
    if (!target_.enter_decoder()) return fail(Stop::busy);
    const std::uint64_t rip = registers_.value[kRip];
    const std::uint64_t rsp = registers_.value[kRsp];
    NotingTarget noting(target_, module, output_);
    const bool stepped = step_through_libunwind(noting, module, frame, registers_, stop_);
    target_.leave_decoder();
    if (!stepped)
      return stop_ == Stop::unknown_register && step_with_leafs_registers(module, frame);
    const bool moved = registers_.knows(kRip) && registers_.knows(kRsp) &&
                       (registers_.value[kRip] != rip || registers_.value[kRsp] != rsp);
    return moved || fail(Stop::bad_unwind_data);
  }

  // OpenSSL keeps a frame's base in rax, across calls of helpers that have no frame and spare it.
  bool step_with_leafs_registers(const CodeModule& module, Frame frame) {
    const Registers before = registers_;
    if (before.value[kRsp] != first_rsp_ + 8 || (first_known_ & ~before.known) == 0) return false;
    output_.note_rule({});  // a trail does not compare those registers
    registers_.known |= first_known_;
    if (elaborate_step(module, frame) && registers_.value[kRsp] > before.value[kRsp] &&
        has_reached_a_caller()) {
      return true;
    }
    registers_ = before;
    return fail(Stop::unknown_register);
  }

  Target& target_;
  const StackWindow stack_;
  RuleCache& rules_;
  Registers& registers_;
  Output& output_;
  const std::uint64_t first_rsp_ = registers_.value[kRsp];
  const std::uint32_t first_known_ = registers_.known;
  Runtime runtime_;
  bool is_vouched_for_ = false;  // an engine's step has checked the address that the walk is at
  Stop stop_ = Stop::root;
  std::uint64_t last_caller_ = UINT64_MAX;  // that a guess led to
};

}  // namespace

Frame innermost_frame(Target& target, const Registers& registers) {
  const CodeModule* module = target.module_at(frame_of(registers, kNoModule).lookup_address());
  return frame_of(registers, module != nullptr ? module->index : kNoModule);
}

Walk walk(Target& target, RuleCache& rules, Registers& registers, std::span<Frame> frames,
          std::uint64_t* stack_pointers) {
  FrameList list(frames, stack_pointers);
  const Stop stop = Walker(target, rules, registers, list).run();
  return {list.depth(), stop};
}

Walk walk(Target& target, RuleCache& rules, Registers& registers, Trail& trail) {
  trail.begin(target.stack);
  const Stop stop = Walker(target, rules, registers, trail).run();
  trail.finish(stop);
  return {trail.depth(), stop};
}

}  // namespace callsift::unwinder
