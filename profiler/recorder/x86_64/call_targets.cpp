#include "profiler/recorder/x86_64/call_targets.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "profiler/recorder/x86_64/instructions.hpp"
#include "unwinder/x86_64/decoder.hpp"

namespace callsift {
namespace {

using namespace unwinder;

/// Of a call or a jump that ends at `end`. None if that depends on registers.
std::optional<std::uint64_t> destination(Target& target, const Decoded& code, std::uint64_t end) {
  const ZydisDecodedOperand& operand = code.operands[0];
  if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return end + operand.imm.value.u;
  // A slot of the GOT is as good as constant. Where a stub's is still unbound, it leads nowhere.
  std::uint64_t slot = 0;
  const bool is_slot = operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
                       operand.mem.base == ZYDIS_REGISTER_RIP &&
                       target.read(end + operand.mem.disp.value, slot);
  return is_slot ? std::optional(slot) : std::nullopt;
}

CodeRange function_at(Target& target, std::uint64_t address) {
  const CodeModule* module = target.module_at(address);
  return module != nullptr ? function_range(target, *module, Frame(Instruction{address}, 0))
                           : CodeRange{};
}

/// Adds the places outside `function` to which it jumps. False if they cannot all be known.
bool add_exits(Target& target, std::uint64_t entry, CodeRange function,
               std::vector<std::uint64_t>& exits) {
  Decoded code;
  for (std::uint64_t address = entry; address < function.end;) {
    if (!decode(target, address, code)) return false;
    const bool is_stub = address - entry <= 4 && code.instruction.mnemonic == ZYDIS_MNEMONIC_JMP;
    address += code.instruction.length;
    const ZydisInstructionCategory kind = code.instruction.meta.category;
    if (kind != ZYDIS_CATEGORY_UNCOND_BR && kind != ZYDIS_CATEGORY_COND_BR) continue;
    const std::optional<std::uint64_t> next = destination(target, code, address);
    if (!next) return false;
    if (*next - function.begin < function.end - function.begin) continue;
    if (std::ranges::count(exits, *next) == 0) exits.push_back(*next);
    if (is_stub) break;  // one entry of unwind data covers the whole PLT
  }
  return true;
}

}  // namespace

std::uint64_t start_of_function(Target& target, Frame frame) {
  return function_at(target, frame.lookup_address()).begin;
}

CallFit fit_of_call(Target& target, Frame caller, Frame callee) {
  using enum CallFit;
  constexpr std::size_t kMostFunctions = 64;
  const std::uint64_t wanted = start_of_function(target, callee);
  if (!caller.is_return_address() || caller.module() == kNoModule || wanted == 0) return possible;
  Decoded call;
  if (!decode_call_before(target, caller.address(), call)) return impossible;
  // A call through a variable may have found another value there.
  if (call.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return possible;
  std::vector<std::uint64_t> entries{caller.address() + call.operands[0].imm.value.u};
  for (std::size_t next = 0; next < entries.size(); ++next) {
    const CodeRange function = function_at(target, entries[next]);
    if (function.begin == wanted) return named;
    if (function.begin == 0 || next == kMostFunctions ||
        !add_exits(target, entries[next], function, entries)) {
      return possible;
    }
  }
  return impossible;
}

}  // namespace callsift
