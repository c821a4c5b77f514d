#include "profiler/recorder/x86_64/code_paths.hpp"

#include <deque>
#include <utility>
#include <vector>

namespace callsift {
namespace {

using unwinder::Target;

constexpr int kDeepestCallee = 6;
// Further than a jump within one piece of a function is likely to go.
constexpr std::uint64_t kFar = 8 << 10;

// The PLT's first entry jumps as a stub does, but with two words pushed.
bool follows_push_of_slot(Target& target, std::uint64_t address) {
  std::uint64_t before = 0;
  return target.read(address - 6, before) && static_cast<std::uint16_t>(before) == 0x35ff;
}

Flow flow_of(Target& target, const Decoded& code, const CodePath& path) {
  const ZydisDecodedOperand& operand = code.operands[0];
  switch (code.instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
      return Flow::call;
    case ZYDIS_MNEMONIC_RET:
      return code.instruction.opcode == 0xc3 ? Flow::exit : Flow::trap;
    case ZYDIS_MNEMONIC_JMP:
      if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return Flow::jump;
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RIP) {
        return follows_push_of_slot(target, path.address) ? Flow::trap : Flow::exit;
      }
      return Flow::computed_jump;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_IRETQ:
      return Flow::trap;
    default:
      return code.instruction.meta.category == ZYDIS_CATEGORY_COND_BR &&
                     operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE
                 ? Flow::branch
                 : Flow::onward;
  }
}

bool may_end_function(Target& target, std::uint64_t address) {
  Decoded next;
  return address % 16 == 0 || !decode(target, address, next) ||
         next.instruction.mnemonic == ZYDIS_MNEMONIC_NOP;
}

void note_phase(CodePath& path) {
  const Symbol rsp = path.stack.rsp;
  if (rsp.base == Symbol::Base::rsp && rsp.is_address())
    path.call_phases |= 1U << (rsp.offset & 15);
}

}  // namespace

struct CodePaths::Frontier {
  std::vector<CodePath> open;
  std::deque<std::pair<CodePath, std::uint64_t>> calls;  // behind each, and its callee or 0
  std::deque<CodePath> doubtful;
  std::unordered_map<std::uint64_t, Symbol> seen;  // with rsp there
  bool is_content = false;
  Search search;
};

void CodePaths::run_to_call(CodePath path, const Visitor& visit, int depth, Frontier& frontier) {
  Decoded code;
  // Of a callee, one way out is enough.
  while (!(frontier.is_content && depth > 0)) {
    const Symbol rsp = path.stack.rsp;
    if (const auto [met, is_new] = frontier.seen.try_emplace(path.address, rsp); !is_new) {
      frontier.search.has_uneven_join |= rsp.is_address() && met->second.is_address() &&
                                         met->second.base == rsp.base && met->second != rsp;
      return;
    }
    if (--instructions_left_ < 0 || !module_.contains(path.address) ||
        !decode(target_, path.address, code)) {
      frontier.search.is_complete = false;
      return;
    }
    // That begins a function, or the handler of an exception.
    if (code.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64 && path.doubtful_call == rsp) {
      frontier.search.is_complete = false;
      return;
    }
    const Flow flow = flow_of(target_, code, path);
    frontier.is_content |= visit(path, flow);
    path.stack.run(code);
    path.address += code.instruction.length;
    if (flow == Flow::onward) continue;
    const bool is_direct = code.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const std::uint64_t distance = is_direct ? code.operands[0].imm.value.u : 0;
    if (flow == Flow::call) {
      const std::uint64_t callee = is_direct ? path.address + distance : 0;
      frontier.calls.emplace_back(std::move(path), callee);
      return;
    }
    if (flow != Flow::jump && flow != Flow::branch) return;
    // Compilers put the cold pieces of all functions together. Behind one that ends in `abort` lies
    // another function's, which jumps back to that function.
    if (path.doubtful_call == path.stack.rsp && distance + kFar > 2 * kFar) {
      frontier.search.is_complete = false;
    } else {
      frontier.open.emplace_back(path).address += distance;
    }
    if (flow == Flow::jump) return;
  }
}

bool CodePaths::cross_a_call(int depth, Frontier& frontier) {
  while (!frontier.calls.empty()) {
    auto [path, callee] = std::move(frontier.calls.front());
    frontier.calls.pop_front();
    const Returns verdict = callee != 0 ? returns(callee, depth + 1) : Returns::perhaps;
    if (verdict == Returns::never) continue;
    if (verdict == Returns::perhaps) {
      path.may_have_strayed |= callee != 0;
      frontier.doubtful.push_back(std::move(path));
      continue;
    }
    // `error` can return, but not from every call. Yet GCC aligns nothing for a callee that it
    // knows.
    if (may_end_function(target_, path.address)) note_phase(path);
    frontier.open.push_back(std::move(path));
    return true;
  }
  if (frontier.doubtful.empty()) return false;
  CodePath& path = frontier.open.emplace_back(std::move(frontier.doubtful.front()));
  frontier.doubtful.pop_front();
  path.doubtful_call = path.stack.rsp;
  note_phase(path);
  return true;
}

CodePaths::Search CodePaths::follow(std::uint64_t start, const Visitor& visit, int depth) {
  Frontier frontier;
  frontier.open.emplace_back().address = start;
  do {
    while (!frontier.open.empty()) {
      CodePath path = std::move(frontier.open.back());
      frontier.open.pop_back();
      run_to_call(std::move(path), visit, depth, frontier);
    }
  } while (!frontier.is_content && cross_a_call(depth, frontier));
  return frontier.search;
}

CodePaths::Returns CodePaths::returns(std::uint64_t function, int depth) {
  if (depth > kDeepestCallee) return Returns::perhaps;
  const auto [known, is_new] = returns_.try_emplace(function, Returns::perhaps);
  if (!is_new) return known->second;
  Returns verdict = Returns::never;
  const auto look_for_exit = [&](const CodePath& path, Flow flow) {
    if (verdict == Returns::yes || (flow != Flow::exit && flow != Flow::computed_jump))
      return false;
    const Symbol rsp = path.stack.rsp;
    const bool is_anothers_exit = flow == Flow::exit && rsp.is_address() && rsp != kFirstRsp;
    if (is_anothers_exit || !path.has_aligned_calls(kFirstRsp.plus(8))) return false;
    std::uint64_t code = 0;
    const bool is_ret = flow == Flow::exit && target_.read(path.address, code) &&
                        ((code & 0xff) == 0xc3 || (code & 0xffff) == 0xc3f3);
    verdict = is_ret && rsp == kFirstRsp ? Returns::yes : Returns::perhaps;
    return verdict == Returns::yes;
  };
  const bool is_complete = follow(function, look_for_exit, depth).is_complete;
  return returns_[function] =
             verdict == Returns::never && !is_complete ? Returns::perhaps : verdict;
}

}  // namespace callsift
