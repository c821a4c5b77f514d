#include "profiler/recorder/sources/outside/stacks/x86_64/live_words.hpp"

#include <algorithm>
#include <deque>
#include <span>
#include <unordered_set>

#include "profiler/recorder/sources/outside/stacks/x86_64/saved_registers.hpp"
#include "profiler/recorder/x86_64/instructions.hpp"

namespace callsift {
namespace {

using namespace unwinder;
using Holder = LiveWords::Holder;

/// One way through the instructions.
struct Path {
  std::uint64_t address = 0;
  std::int64_t stack_moved = 0;
  std::vector<Holder> written;

  bool has_written(const Holder& holder) const { return std::ranges::count(written, holder) != 0; }
  void write(const Holder& holder) {
    if (!has_written(holder)) written.push_back(holder);
  }
  void pass_call() {
    for (std::uint8_t number = 0; number < kRip; ++number) {
      if (number != kRsp && std::ranges::count(kPreservedRegisters, number) == 0) write({number});
    }
  }
};

std::optional<Holder> holder_of(ZydisRegister name) {
  const auto number =
      dwarf_number(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name));
  return number && *number != kRsp ? std::optional(Holder{*number}) : std::nullopt;
}

std::optional<Holder> holder_of(const ZydisDecodedOperand& operand, const Path& path) {
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return holder_of(operand.reg.value);
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.index != ZYDIS_REGISTER_NONE ||
      operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
    return std::nullopt;
  }
  const std::int64_t distance = operand.mem.disp.value;
  if (operand.mem.base == ZYDIS_REGISTER_RSP) return Holder{kRsp, distance + path.stack_moved};
  if (operand.mem.base == ZYDIS_REGISTER_RBP && !path.has_written({kRbp}))
    return Holder{kRbp, distance};
  return std::nullopt;
}

// A push saves the caller's register as a rule, and `xor` of one with itself only clears it.
bool uses_its_operands(const Decoded& code) {
  const ZydisMnemonic mnemonic = code.instruction.mnemonic;
  return mnemonic != ZYDIS_MNEMONIC_PUSH && mnemonic != ZYDIS_MNEMONIC_NOP &&
         !(code.operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           code.is(ZYDIS_MNEMONIC_XOR, code.operands[1].reg.value));
}

std::int64_t stack_move_of(const Decoded& code) {
  if (code.instruction.mnemonic == ZYDIS_MNEMONIC_PUSH) return -8;
  if (code.instruction.mnemonic == ZYDIS_MNEMONIC_POP) return 8;
  if (code.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return 0;
  const std::int64_t amount = code.operands[1].imm.value.s;
  if (code.is(ZYDIS_MNEMONIC_SUB, ZYDIS_REGISTER_RSP)) return -amount;
  return code.is(ZYDIS_MNEMONIC_ADD, ZYDIS_REGISTER_RSP) ? amount : 0;
}

void run(const Decoded& code, Path& path, std::vector<Holder>& live) {
  const auto read = [&](const std::optional<Holder>& holder) {
    if (holder && uses_its_operands(code) && !path.has_written(*holder) &&
        std::ranges::count(live, *holder) == 0) {
      live.push_back(*holder);
    }
  };
  const auto operands = std::span(code.operands).first(code.instruction.operand_count);
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) read(holder_of(operand.mem.base));
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) read(holder_of(operand, path));
  }
  for (const ZydisDecodedOperand& operand : operands) {
    const std::optional<Holder> holder = holder_of(operand, path);
    if (holder && (operand.actions & ZYDIS_OPERAND_ACTION_WRITE) != 0) path.write(*holder);
  }
  if (code.instruction.mnemonic == ZYDIS_MNEMONIC_CALL) path.pass_call();
  path.stack_moved += stack_move_of(code);
  path.address += code.instruction.length;
}

// Breadth first, so that what lies behind a call that never returns comes late.
std::vector<Holder> find_live(Target& process, Frame frame) {
  constexpr std::size_t kMostInstructions = 512;
  std::deque<Path> paths{{frame.address()}};
  if (frame.is_return_address()) paths.front().pass_call();
  std::vector<Holder> live;
  std::unordered_set<std::uint64_t> seen;
  for (Decoded code; !paths.empty() && seen.size() < kMostInstructions; paths.pop_front()) {
    Path& path = paths.front();
    if (!seen.insert(path.address).second || !decode(process, path.address, code)) continue;
    run(code, path, live);
    const ZydisInstructionCategory kind = code.instruction.meta.category;
    const bool jumps = kind == ZYDIS_CATEGORY_UNCOND_BR;
    if ((jumps || kind == ZYDIS_CATEGORY_COND_BR) &&
        code.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      paths.emplace_back(path).address += code.operands[0].imm.value.u;
    }
    if (!jumps && kind != ZYDIS_CATEGORY_RET) paths.push_back(std::move(path));
  }
  return live;
}

}  // namespace

std::vector<LiveWord> LiveWords::of(Target& process, Frame frame, const Registers& registers,
                                    std::uint64_t end) {
  const auto [known, is_new] = holders_.try_emplace(frame.word());
  if (is_new) known->second = find_live(process, frame);
  std::vector<LiveWord> words;
  for (const auto& [number, distance] : known->second) {
    const std::uint64_t address = registers.value[number] + distance.value_or(0);
    if (std::uint64_t word = 0; !distance) {
      words.push_back({registers.value[number], number});
    } else if (address >= registers.value[kRsp] && address < end && process.read(address, word)) {
      words.push_back({word});
    }
  }
  return words;
}

}  // namespace callsift
