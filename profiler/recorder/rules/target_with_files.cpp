#include "profiler/recorder/rules/target_with_files.hpp"

namespace callsift {
namespace {

using namespace unwinder;

Frame without_bias(Frame frame, std::uint64_t bias) {
  const std::uint64_t address = frame.address() - bias;
  return frame.is_return_address() ? Frame(ReturnAddress{address}, 0)
                                   : Frame(Instruction{address}, 0);
}

}  // namespace

std::optional<RuleSpan> TargetWithFiles::span_beyond_tables(const CodeModule& module, Frame frame) {
  const auto [rules, bias] = rules_of(module);

  const std::optional<RuleSpan> span = rules->find(without_bias(frame, bias));
  if (!span) return std::nullopt;
  return RuleSpan{span->begin + bias, span->end + bias, span->rule};
}

Rule TargetWithFiles::rule_beyond_tables(const CodeModule& module, Frame frame) {
  return span_beyond_tables(module, frame).value_or(RuleSpan{}).rule;
}

CodeRange TargetWithFiles::function_beyond_tables(const CodeModule& module, Frame frame) {
  const auto [rules, bias] = rules_of(module);
  const CodeRange range = rules->function_of(without_bias(frame, bias));
  return range.end != 0 ? CodeRange{range.begin + bias, range.end + bias} : range;
}

bool TargetWithFiles::step_beyond_tables(const CodeModule& module, Frame frame,
                                         Registers& registers, Stop& stop) {
  const auto [rules, bias] = rules_of(module);
  const std::uint64_t stack_pointer = registers.value[kStackPointer];
  if (!rules->step(*this, without_bias(frame, bias), registers, stop)) return false;
  stop = Stop::bad_unwind_data;
  return registers.knows(kInstructionPointer) && registers.knows(kStackPointer) &&
         (registers.value[kInstructionPointer] != frame.address() ||
          registers.value[kStackPointer] != stack_pointer);
}

}  // namespace callsift
