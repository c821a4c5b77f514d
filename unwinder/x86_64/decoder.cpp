#include "unwinder/x86_64/decoder.hpp"

#include "unwinder/loaded_elf.hpp"
#include "unwinder/x86_64/code_patterns.hpp"
#include "unwinder/x86_64/libunwind_api.hpp"
#include "unwinder/x86_64/row.hpp"

// Never run: three bytes of code whose rules are known, to try libunwind on.
asm(R"(
  .pushsection .text
  .type callsift_known_rules, @function
callsift_known_rules:
  .cfi_startproc
  .cfi_def_cfa %rsp, 72
  .cfi_offset %rbx, -24
  nop
  .cfi_def_cfa %rbp, 16
  .cfi_offset %rbp, -16
  .cfi_same_value %rbx
  nop
  .cfi_undefined %rip
  nop
  .cfi_endproc
  .size callsift_known_rules, . - callsift_known_rules
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] char callsift_known_rules[];
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];

namespace callsift::unwinder {
namespace {

bool known_rules_decode_rightly() {
  struct : Target {
    bool read(std::uint64_t address, std::uint64_t& word) override {
      asm("mov (%1), %0" : "=r"(word) : "r"(address));  // whole words, past a sanitizer's eyes
      return true;
    }
    const CodeModule* module_at(std::uint64_t) override { return nullptr; }
  } self;
  LoadedElf elf;
  if (!describe_loaded_elf(self, reinterpret_cast<std::uint64_t>(__ehdr_start), elf)) return false;
  const auto start = reinterpret_cast<std::uint64_t>(callsift_known_rules);
  const CodeModule module{start, start + 3, elf.eh_frame_hdr};
  const auto rule_at = [&](std::uint64_t offset) {
    return written_rule(self, module, Frame(Instruction{start + offset}, 0)).rule;
  };
  return rule_at(0) == Rule{.cfa_offset = 72, .rbx_slot = -3, .kind = Rule::Kind::from_rsp} &&
         rule_at(1) == Rule{.cfa_offset = 16, .rbp_slot = -2, .kind = Rule::Kind::from_rbp} &&
         rule_at(2) == Rule{.kind = Rule::Kind::root};
}

// A row does not say whether it belongs to a signal frame, and reading code takes a system call. A
// trampoline has expressions, or no rules, or is "returned to" where no call can have been made.
bool may_be_trampoline(Frame frame, Rule rule, const Visit& visit) {
  if (rule.kind > Rule::Kind::from_rbx) return true;
  return frame.is_return_address() &&
         (frame.address() == visit.function_end ||
          (rule.kind == Rule::Kind::from_rsp && rule.cfa_offset % 16 != 0));
}

}  // namespace

bool attach_libunwind(int file) { return bind_libunwind(file) && known_rules_decode_rightly(); }

bool is_in_libunwind(std::uint64_t address) {
  return address >= libunwind.begin && address < libunwind.end;
}

RuleSpan written_rule(Target& target, const CodeModule& module, Frame frame) {
  Visit visit{&target, module};
  Row row(visit, frame);
  return {row.range().begin, row.range().end, row.compact()};
}

Rule decode_rule(Target& target, const CodeModule& module, Frame frame) {
  // From outside, nobody can say where that is.
  if (target.seeks_fiber_root && is_end_of_context(target, frame)) {
    target.fiber_root = frame.address();
  }
  if (frame.is_return_address() && frame.address() == target.fiber_root) {
    return {.kind = Rule::Kind::root};
  }
  Visit visit{&target, module};
  const Rule rule = Row(visit, frame).compact();
  if (may_be_trampoline(frame, rule, visit) && is_signal_trampoline(target, frame)) {
    return {.kind = Rule::Kind::signal_frame};
  }
  if (rule.kind != Rule::Kind::missing) return rule;
  if (is_about_to_leave(target, frame)) return {.cfa_offset = 8, .kind = Rule::Kind::from_rsp};
  if (module.is_loader || is_end_of_boost_fiber(target, frame)) return {.kind = Rule::Kind::root};
  return rule;
}

CodeRange function_range(Target& target, const CodeModule& module, Frame frame) {
  Visit visit{&target, module};
  const Row row(visit, frame);
  return visit.function_end != 0 ? CodeRange{visit.function_start, visit.function_end}
                                 : target.function_beyond_tables(module, frame);
}

bool step_through_libunwind(Target& target, const CodeModule& module, Frame frame,
                            Registers& registers, Stop& stop) {
  Visit visit{&target, module, registers};
  const int status = Row(visit, frame).apply(registers);
  if (status <= 0) stop = status == 0 ? Stop::root : visit.failure;
  return status > 0;
}

}  // namespace callsift::unwinder
