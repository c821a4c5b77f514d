#include "profiler/recorder/rules/x86_64/go_function.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "profiler/recorder/x86_64/instructions.hpp"
#include "unwinder/x86_64/go_steps.hpp"

namespace callsift {
namespace {

using namespace unwinder;
using symbolizer::GoFunction;
using symbolizer::GoStretch;
using symbolizer::GoTables;

constexpr Rule kRoot{.kind = Rule::Kind::root};
constexpr Rule kByFramePointer{.cfa_offset = 16, .rbp_slot = -2, .kind = Rule::Kind::from_rbp};

enum class Role : std::uint8_t {
  plain,
  entry,             // of a goroutine or a thread
  injected,          // a signal handler makes it look called, from any instruction
  abandons_callers,  // once it has changed stacks, it never comes back
  systemstack,
  morestack,
  asmcgocall,
  cgocallback,
  newstack,
};

// The table numbers some of these too, but differently in each release.
Role role_of(std::string_view name) {
  static const std::map<std::string_view, Role> roles = {
      {"runtime.goexit", Role::entry},
      {"runtime.mstart", Role::entry},
      {"runtime.rt0_go", Role::entry},
      {"_rt0_amd64", Role::entry},
      {"_rt0_amd64_linux", Role::entry},
      {"runtime.asyncPreempt", Role::injected},
      {"runtime.sigpanic", Role::injected},
      {"runtime.sigpanic0", Role::injected},
      {"runtime.mcall", Role::abandons_callers},
      {"runtime.gogo", Role::abandons_callers},
      {"gogo", Role::abandons_callers},
      {"runtime.clone", Role::abandons_callers},
      {"runtime.systemstack", Role::systemstack},
      {"runtime.morestack", Role::morestack},
      {"runtime.asmcgocall", Role::asmcgocall},
      {"runtime.cgocallback", Role::cgocallback},
      {"runtime.cgocallback_gofunc", Role::cgocallback},
      {"runtime.newstack", Role::newstack},
  };
  const auto found = roles.find(name);
  return found != roles.end() ? found->second : Role::plain;
}

bool is_register(const ZydisDecodedOperand& operand, ZydisRegister which) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value == which;
}

std::optional<std::int64_t> offset_from(const ZydisDecodedOperand& operand, ZydisRegister base) {
  const bool fits = operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == base &&
                    operand.mem.index == ZYDIS_REGISTER_NONE;
  return fits ? std::optional(operand.mem.disp.value) : std::nullopt;
}

bool writes(const Decoded& code, ZydisRegister which) {
  return std::ranges::any_of(
      std::span(code.operands).first(code.instruction.operand_count), [&](const auto& operand) {
        return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
               (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
               ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value) ==
                   which;
      });
}

/// Nothing if it puts the stack pointer at no fixed distance.
std::optional<std::int64_t> height_after(const Decoded& code, std::int64_t height) {
  const ZydisInstructionCategory category = code.instruction.meta.category;
  const ZydisMnemonic mnemonic = code.instruction.mnemonic;
  if (!writes(code, ZYDIS_REGISTER_RSP) || category == ZYDIS_CATEGORY_CALL ||
      category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_INTERRUPT) {
    return height;
  }
  if (category == ZYDIS_CATEGORY_PUSH) return height + 8;
  if (category == ZYDIS_CATEGORY_POP) return height - 8;
  if (mnemonic == ZYDIS_MNEMONIC_LEAVE) return 0;
  const ZydisDecodedOperand& source = code.operands[1];
  if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    if (mnemonic == ZYDIS_MNEMONIC_SUB) return height + source.imm.value.s;
    if (mnemonic == ZYDIS_MNEMONIC_ADD) return height - source.imm.value.s;
  }
  const std::optional<std::int64_t> offset = offset_from(source, ZYDIS_REGISTER_RSP);
  return mnemonic == ZYDIS_MNEMONIC_LEA && offset ? std::optional(height - *offset) : std::nullopt;
}

bool never_falls_through(const Decoded& code) {
  const ZydisInstructionCategory category = code.instruction.meta.category;
  return category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR;
}

/// Reads from the entry to the end, in the order of the addresses. Go puts no data between.
class FunctionReader {
 public:
  FunctionReader(Target& file, const GoTables& tables, const GoFunction& function,
                 std::int32_t goroutine_offset)
      : file_(file),
        tables_(tables),
        function_(function),
        goroutine_offset_(goroutine_offset),
        role_(role_of(function.name)) {}

  GoCode read() {
    if (role_ == Role::entry) return {{{function_.begin, function_.end, kRoot}}};
    address_ = function_.begin;
    for (const GoStretch& stretch : tables_.stack_heights(function_)) {
      for (; address_ < stretch.end; address_ = next()) {
        if (!decode(file_, address_, code_) || next() > stretch.end) return {};
        if (!reach_height(stretch.value)) {
          // The table is wrong for the way from there to a crash, and in 1.15 for some padding.
          if (role_ == Role::systemstack) return result_;
          if (code_.instruction.mnemonic != ZYDIS_MNEMONIC_NOP) return {};
          add_span(next(), {});
          continue;
        }
        add_span(next(), rule_here());
        if (!pass_instruction()) return {};
      }
    }
    if (!is_after_jump_ && !is_followed_by_padding()) return {};
    // Only the runtime is known to keep its frame pointer while it is on another stack.
    if (role_ == Role::plain && has_lost_frame_pointer_) {
      for (RuleSpan& span : result_.spans)
        span.rule = span.rule == kByFramePointer ? Rule{} : span.rule;
    }
    return std::move(result_);
  }

 private:
  std::uint64_t next() const { return address_ + code_.instruction.length; }

  bool is_followed_by_padding() const {
    std::uint64_t word = 0;
    return address_ == function_.end ||
           (file_.read(address_, word) && static_cast<std::uint8_t>(word) == 0xcc);
  }

  void add_span(std::uint64_t end, Rule rule) {
    std::vector<RuleSpan>& spans = result_.spans;
    if (!spans.empty() && spans.back().rule == rule) {
      spans.back().end = end;
    } else {
      spans.push_back({spans.empty() ? function_.begin : spans.back().end, end, rule});
    }
  }

  /// False if nothing in the code leads to the table's height for this instruction.
  bool reach_height(std::int64_t height) {
    const bool is_adjustment = expected_ != height_;
    if (const auto label = labels_.find(address_); label != labels_.end()) {
      if (label->second != height) return false;
    } else if (is_after_jump_) {
      if (!heights_.contains(height)) return false;
    } else if (expected_ != height && !(is_adjustment && height == height_)) {
      return false;
    }
    // The assembler does not count what its author does to the stack pointer.
    if (is_adjustment && height == height_) leave_stack();
    heights_.insert(height_ = height);
    return true;
  }

  void leave_stack() {
    is_away_ = true;
    has_left_ = true;
  }

  Rule rule_by_height() const {
    if (height_ < 0 || height_ > INT32_MAX - 8) {
      return has_popped_to_r12_ ? go_rule(GoStep::returns_to_r12, 0, false) : Rule{};
    }
    const auto cfa_offset = static_cast<std::int32_t>(height_ + 8);
    const bool has_frame = saves_rbp_ && height_ > 0;
    if (role_ == Role::injected || (role_ == Role::cgocallback && is_away_)) {
      return go_rule(GoStep::planted, cfa_offset, has_frame && role_ == Role::injected);
    }
    return {.cfa_offset = cfa_offset,
            .rbp_slot = static_cast<std::int8_t>(has_frame ? -2 : 0),
            .kind = Rule::Kind::from_rsp};
  }

  Rule rule_here() const {
    // Where a function has a frame, its jumps may join code on either stack.
    if (role_ == Role::plain && has_left_) {
      if (!saves_rbp_) return {};
      return height_ > 0 && !has_restored_rbp_ ? kByFramePointer : rule_by_height();
    }
    // `cgocallback` builds a frame of the same size on the goroutine's stack.
    if (!is_away_ || role_ == Role::cgocallback) return rule_by_height();
    if (role_ == Role::abandons_callers) return kRoot;
    if (height_ != (saves_rbp_ ? 8 : 0)) return {};
    if (role_ == Role::morestack) return go_rule(GoStep::growing_stack, goroutine_offset_, false);
    if (role_ == Role::asmcgocall && goroutine_slot_ != 0) {
      return go_rule(GoStep::calling_c, goroutine_slot_, saves_rbp_);
    }
    if (has_changed_stacks_ && (role_ == Role::systemstack || role_ == Role::asmcgocall)) {
      return go_rule(GoStep::on_system_stack, goroutine_offset_, saves_rbp_);
    }
    return saves_rbp_ ? kByFramePointer : Rule{};
  }

  bool pass_instruction() {
    const std::optional<std::int64_t> after = height_after(code_, height_);
    expected_ = after.value_or(height_);
    is_after_jump_ = never_falls_through(code_);
    if (!after) pass_change_of_stack();
    pass_frame_pointer();
    has_popped_to_r12_ |= height_ == 0 && code_.is(ZYDIS_MNEMONIC_POP, ZYDIS_REGISTER_R12);
    if (role_ == Role::asmcgocall && is_away_) pass_store_before_c();
    if (code_.instruction.mnemonic == ZYDIS_MNEMONIC_LEA) pass_address();
    if (code_.instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE) return true;
    return pass_branch();
  }

  void pass_change_of_stack() {
    const bool is_move = code_.instruction.mnemonic == ZYDIS_MNEMONIC_MOV;
    if (is_move && is_away_ && role_ != Role::abandons_callers) {
      is_away_ = has_changed_stacks_ = false;
      goroutine_slot_ = 0;
    } else {
      leave_stack();
      has_changed_stacks_ |= is_move;
    }
  }

  void pass_frame_pointer() {
    const bool is_move = code_.instruction.mnemonic == ZYDIS_MNEMONIC_MOV;
    const bool saves = (height_ == 0 && code_.is(ZYDIS_MNEMONIC_PUSH, ZYDIS_REGISTER_RBP)) ||
                       (is_move && is_register(code_.operands[1], ZYDIS_REGISTER_RBP) &&
                        offset_from(code_.operands[0], ZYDIS_REGISTER_RSP) == height_ - 8);
    saves_rbp_ |= saves && !has_left_;
    if (!writes(code_, ZYDIS_REGISTER_RBP)) return;
    const std::optional<std::int64_t> source = offset_from(code_.operands[1], ZYDIS_REGISTER_RSP);
    const bool points_at_frame =
        is_move ? height_ == 8 && is_register(code_.operands[1], ZYDIS_REGISTER_RSP)
                : code_.instruction.mnemonic == ZYDIS_MNEMONIC_LEA && source == height_ - 8;
    const bool restores = is_move ? source == height_ - 8 : expected_ == 0 && height_ > 0;
    has_restored_rbp_ |= restores;
    has_lost_frame_pointer_ |= !points_at_frame && !restores;
  }

  // It stores the goroutine, or a zero, and then the depth of its stack in the word below.
  void pass_store_before_c() {
    const std::optional<std::int64_t> slot = offset_from(code_.operands[0], ZYDIS_REGISTER_RSP);
    if (code_.instruction.mnemonic != ZYDIS_MNEMONIC_MOV || !slot) return;
    if (*slot + 8 == last_store_) goroutine_slot_ = static_cast<std::int32_t>(last_store_);
    last_store_ = *slot;
  }

  // A closure without variables is a constant, which holds its function's address.
  void pass_address() {
    const std::optional<std::int64_t> offset = offset_from(code_.operands[1], ZYDIS_REGISTER_RIP);
    if (!offset) return;
    std::uint64_t address = next() + *offset;
    if (name_at_entry(address).empty() && !file_.read(address, address)) return;
    if (!name_at_entry(address).empty()) closure_ = address;
  }

  std::string_view name_at_entry(std::uint64_t address) const {
    const std::optional<GoFunction> function = tables_.function_at(address);
    return function && function->begin == address ? function->name : "";
  }

  bool pass_branch() {
    const ZydisDecodedOperand& operand = code_.operands[0];
    const ZydisInstructionCategory category = code_.instruction.meta.category;
    const bool is_direct = operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const std::uint64_t target = is_direct ? next() + operand.imm.value.s : 0;
    if (category == ZYDIS_CATEGORY_CALL) {
      result_.calls.push_back({next(), target, std::exchange(closure_, 0)});
      if (role_ == Role::newstack && gives_up_goroutine(target)) end_callers_at_call();
      return true;
    }
    if (is_after_jump_) {
      has_restored_rbp_ = false;
      if (role_ != Role::abandons_callers) is_away_ = has_changed_stacks_ = false;
    }
    if (category == ZYDIS_CATEGORY_RET) return height_ == 0;
    if (target < function_.begin || target >= function_.end) {
      result_.jumps_away = true;
    } else if (target > address_) {
      return labels_.try_emplace(target, height_).first->second == height_;
    }
    return true;
  }

  // A goroutine is preempted by making its stack seem full. The scheduler then runs on from there.
  bool gives_up_goroutine(std::uint64_t callee) const {
    const std::string_view name = name_at_entry(callee);
    return name == "runtime.gopreempt_m" || name == "runtime.goschedImpl" ||
           name == "runtime.preemptPark";
  }

  void end_callers_at_call() {
    result_.spans.back().end = next() - 1;
    add_span(next(), kRoot);
  }

  Target& file_;
  const GoTables& tables_;
  const GoFunction& function_;
  const std::int32_t goroutine_offset_;
  const Role role_;
  GoCode result_;

  std::uint64_t address_ = 0;
  Decoded code_{};
  std::int64_t height_ = 0;
  std::int64_t expected_ = 0;  // after the last instruction
  bool is_after_jump_ = false;
  std::set<std::int64_t> heights_;
  std::map<std::uint64_t, std::int64_t> labels_;  // with the heights of the jumps to them

  bool saves_rbp_ = false;
  bool has_restored_rbp_ = false;
  bool has_lost_frame_pointer_ = false;
  bool is_away_ = false;  // from where the table has the stack pointer
  bool has_left_ = false;
  bool has_changed_stacks_ = false;
  bool has_popped_to_r12_ = false;
  std::int64_t last_store_ = -1;
  std::int32_t goroutine_slot_ = 0;
  std::uint64_t closure_ = 0;
};

}  // namespace

GoCode read_go_function(Target& file, const GoTables& tables, const GoFunction& function,
                        std::int32_t goroutine_offset) {
  return FunctionReader(file, tables, function, goroutine_offset).read();
}

// It compares its goroutine with some of its thread's, of which the current one is the last before
// the switch.
std::int32_t offset_of_goroutine(Target& file, const GoFunction& systemstack) {
  constexpr std::int64_t kThreadInGoroutine = 48;
  bool has_thread = false;
  std::int64_t offset = 0;
  Decoded code;
  for (std::uint64_t address = systemstack.begin;
       address < systemstack.end && decode(file, address, code) &&
       !code.is(ZYDIS_MNEMONIC_MOV, ZYDIS_REGISTER_RSP);
       address += code.instruction.length) {
    has_thread |= code.is(ZYDIS_MNEMONIC_MOV, ZYDIS_REGISTER_RBX) &&
                  offset_from(code.operands[1], ZYDIS_REGISTER_RAX) == kThreadInGoroutine;
    if (has_thread && code.is(ZYDIS_MNEMONIC_CMP, ZYDIS_REGISTER_RAX)) {
      offset = offset_from(code.operands[1], ZYDIS_REGISTER_RBX).value_or(offset);
    }
  }
  return static_cast<std::int32_t>(offset);
}

std::vector<std::uint64_t> possible_calls(Target& file, CodeRange code, std::uint64_t target) {
  constexpr std::uint8_t kCall = 0xe8;
  std::vector<std::uint64_t> ends;
  std::uint64_t word = 0;
  for (std::uint64_t address = code.begin; address < code.end && file.read(address, word);
       address += 4) {
    for (std::uint64_t end = address + 5; end < address + 9; ++end, word >>= 8) {
      if (static_cast<std::uint8_t>(word) == kCall &&
          end + static_cast<std::int32_t>(word >> 8) == target) {
        ends.push_back(end);
      }
    }
  }
  return ends;
}

}  // namespace callsift
