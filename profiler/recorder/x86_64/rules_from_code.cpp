#include "profiler/recorder/x86_64/rules_from_code.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <optional>
#include <string_view>
#include <utility>

#include "profiler/recorder/x86_64/code_paths.hpp"
#include "profiler/recorder/x86_64/function_entries.hpp"

namespace callsift {
namespace {

using namespace unwinder;
using Kind = Rule::Kind;

bool has_code_at(Target& target, std::uint64_t address, std::string_view wanted) {
  std::array<char, 16> code{};
  return read_bytes(target, address, code.data(), wanted.size()) &&
         std::string_view(code.data(), wanted.size()) == wanted;
}

/// Whether `wanted` begins at `address`, or up to `reach` bytes before it.
bool has_code_before(Target& target, std::uint64_t address, std::size_t reach,
                     std::string_view wanted) {
  for (std::size_t before = 0; before <= reach; ++before) {
    if (has_code_at(target, address - before, wanted)) return true;
  }
  return false;
}

// Both clear rbp, as the ABI asks of the outermost frame.
bool is_musls_root(Target& target, Frame frame) {
  // `_start` and `_dlstart`: xor %rbp, %rbp; mov %rsp, %rdi; lea _DYNAMIC(%rip), %rsi; and; call
  constexpr std::string_view kStart = "\x48\x31\xed\x48\x89\xe7\x48\x8d\x35";
  // The child in `__clone`: xor %ebp, %ebp; pop %rdi; call *%r9; mov %eax, %edi; and it exits.
  constexpr std::string_view kChild = "\x31\xed\x5f\x41\xff\xd1\x89\xc7";
  return has_code_before(target, frame.lookup_address(), 21, kStart) ||
         has_code_before(target, frame.lookup_address(), 14, kChild);
}

bool set_slot(std::int8_t& slot, Symbol place, Symbol cfa) {
  const std::int64_t offset = place.offset - cfa.offset;
  if (place.base != cfa.base || offset >= -8 || offset % 8 != 0 || offset < -1024) return false;
  slot = static_cast<std::int8_t>(offset / 8);
  return true;
}

std::optional<Rule> rule_with_cfa(Symbol cfa) {
  const bool is_from_rsp = cfa.base == Symbol::Base::rsp;
  if (!cfa.is_address() || (!is_from_rsp && cfa.base != Symbol::Base::rbp) || cfa.offset < 8 ||
      cfa.offset % 8 != 0 || !std::in_range<std::int32_t>(cfa.offset)) {
    return std::nullopt;
  }
  return Rule{.cfa_offset = static_cast<std::int32_t>(cfa.offset),
              .kind = is_from_rsp ? Kind::from_rsp : Kind::from_rbp};
}

/// For the start of a path that has come to the function's exit. The caller's registers are those
/// that it holds there.
std::optional<Rule> rule_by_exit(const CodePath& path, bool may_be_in_prologue) {
  const StackEffects& stack = path.stack;
  const Symbol cfa = stack.rsp.plus(8);
  std::optional<Rule> rule = rule_with_cfa(cfa);
  if (!rule || stack.has_written(stack.rsp) || !path.has_aligned_calls(cfa)) return std::nullopt;
  if ((stack.has_used_rbp && stack.rbp == kFirstRbp) ||
      (stack.has_used_rbx && stack.rbx == kFirstRbx)) {
    return std::nullopt;
  }
  const auto find_slot = [&](std::int8_t& slot, Symbol value, Symbol first) {
    return value == first || (value.is_loaded && set_slot(slot, value, cfa));
  };
  // What is pushed by way of rsp and popped by way of rbp looks as if it had been there all along.
  const std::optional<Symbol> pushed = stack.place_of(kFirstRbx);
  const bool is_yet_to_save = may_be_in_prologue && pushed && pushed->base != cfa.base;
  return find_slot(rule->rbp_slot, stack.rbp, kFirstRbp) &&
                 (is_yet_to_save || find_slot(rule->rbx_slot, stack.rbx, kFirstRbx))
             ? rule
             : std::nullopt;
}

/// For the end of a path that began at the function's entry.
std::optional<Rule> rule_by_entry(const StackEffects& stack) {
  const Symbol cfa = kFirstRsp.plus(8);
  // With a frame pointer, another path to here may have been through `alloca`.
  const bool has_height = stack.rsp.is_address() && stack.rbp != kFirstRsp.plus(-8);
  const Symbol base = has_height ? stack.rsp : stack.rbp;
  if (base.base != Symbol::Base::rsp || base.is_loaded || stack.has_used_rbp ||
      stack.has_used_rbx) {
    return std::nullopt;
  }
  std::optional<Rule> rule =
      rule_with_cfa((has_height ? kFirstRsp : kFirstRbp).plus(cfa.offset - base.offset));
  const auto find_slot = [&](std::int8_t& slot, Symbol value, Symbol first) {
    const std::optional<Symbol> place = stack.place_of(first);
    return value == first || (place && set_slot(slot, *place, cfa));
  };
  return rule && find_slot(rule->rbp_slot, stack.rbp, kFirstRbp) &&
                 find_slot(rule->rbx_slot, stack.rbx, kFirstRbx)
             ? rule
             : std::nullopt;
}

/// A `missing` rule if the function does not keep its caller's rbp and rbx, as in Go.
std::optional<Rule> read_to_exits(CodePaths& paths, std::uint64_t start, bool may_be_in_prologue) {
  std::optional<Rule> found;
  bool disagree = false;
  bool is_foreign = false;
  const CodePaths::Search search = paths.follow(start, [&](const CodePath& path, Flow flow) {
    const bool is_tail_call = flow == Flow::computed_jump && path.stack.has_just_restored;
    const std::optional<Rule> rule =
        flow == Flow::exit || is_tail_call ? rule_by_exit(path, may_be_in_prologue) : std::nullopt;
    if (!rule) {
      is_foreign |= flow == Flow::exit && path.call_phases == 0 && !path.doubtful_call;
      return is_foreign;
    }
    disagree |= found && found->kind == rule->kind && found->cfa_offset != rule->cfa_offset;
    // A blocked thread shows its rsp, but not its rbp.
    if (!found || found->kind > rule->kind) found = rule;
    return true;
  });
  if (is_foreign && !found) return Rule{};
  // A loop that probes the stack moves rsp by more than one turn shows.
  const bool is_uneven = found && found->kind == Kind::from_rsp && search.has_uneven_join;
  return disagree || is_uneven || paths.is_exhausted() ? std::nullopt : found;
}

// The middle of a function is 8 bytes off an entry's alignment, so its calls give it away.
std::optional<Rule> read_from_entry(CodePaths& paths, PossibleEntry entry, std::uint64_t address) {
  std::optional<Rule> found;
  bool has_call = false;
  bool is_sound = true;
  const CodePaths::Search search =
      paths.follow(entry.address, [&](const CodePath& path, Flow flow) {
        const Symbol rsp = path.stack.rsp;
        if (rsp.base == Symbol::Base::rsp && rsp.is_address() && !found) {
          has_call |= flow == Flow::call;
          is_sound &= rsp.offset <= 0 && (flow != Flow::exit || rsp.offset == 0) &&
                      (flow != Flow::call || (rsp.offset & 15) == 8);
        }
        if (path.address == address && !path.may_have_strayed) found = rule_by_entry(path.stack);
        return path.address == address || !is_sound;
      });
  const bool is_entry = is_sound && (has_call || entry.is_referred_to);
  return is_entry && !search.has_uneven_join && !paths.is_exhausted() ? found : std::nullopt;
}

/// The `ja` that guards the table of a `switch`, if the stack is the same there as at `address`.
std::optional<std::uint64_t> guard_of_switch(Target& target, std::uint64_t address) {
  constexpr std::uint64_t kLongestDispatch = 48;
  Decoded code;
  for (std::uint64_t guard = address - 2; guard + kLongestDispatch > address; --guard) {
    if (!decode(target, guard, code) || code.instruction.mnemonic != ZYDIS_MNEMONIC_JNBE) continue;
    StackEffects stack;
    bool is_on_the_way = false;
    for (std::uint64_t at = guard + code.instruction.length;
         at < guard + kLongestDispatch && decode(target, at, code); at += code.instruction.length) {
      is_on_the_way |= at == address && stack.rsp == kFirstRsp;
      if (code.instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) break;
      stack.run(code);
    }
    if (is_on_the_way && code.instruction.mnemonic == ZYDIS_MNEMONIC_JMP &&
        code.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      return guard;
    }
  }
  return std::nullopt;
}

std::int64_t nanoseconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace

Rule rule_from_code(Target& target, const CodeModule& module, Frame frame) {
  if (is_musls_root(target, frame)) return {.kind = Kind::root};
  // A caller is read from its call, which may be one that never returns.
  std::uint64_t start = frame.address();
  if (frame.is_return_address()) {
    Decoded call;
    if (!decode_call_before(target, start, call)) return {};
    start -= call.instruction.length;
  }
  constexpr std::string_view kSetFramePointer = "\x48\x89\xe5";
  const bool may_be_in_prologue =
      !frame.is_return_address() && has_code_before(target, start, 48, kSetFramePointer);
  CodePaths paths(target, module);
  if (const auto rule = read_to_exits(paths, start, may_be_in_prologue)) return *rule;
  // The function never returns, or only by way of a table.
  for (const PossibleEntry& entry : possible_entries(target, module, start)) {
    if (const auto rule = read_from_entry(paths, entry, start)) return *rule;
  }
  const std::optional<std::uint64_t> guard = guard_of_switch(target, start);
  const std::optional<Rule> rule = guard ? read_to_exits(paths, *guard, false) : std::nullopt;
  return rule.value_or(Rule{});
}

std::optional<RuleSpan> rule_from_code_in_time(Target& target, const CodeModule& module,
                                               Frame frame) {
  constexpr std::int64_t kLongestBurstNs = 60'000'000;
  constexpr std::int64_t kShare = 4;  // one part in so many
  static std::int64_t paid_until_ns = 0;
  const std::int64_t now_ns = nanoseconds_on(CLOCK_MONOTONIC);
  if (paid_until_ns > now_ns + kShare * kLongestBurstNs) return std::nullopt;
  const std::int64_t before_ns = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
  Rule rule = rule_from_code(target, module, frame);
  rule.is_guess = 1;
  const std::int64_t spent_ns = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) - before_ns;
  paid_until_ns = std::max(paid_until_ns, now_ns) + kShare * spent_ns;
  return RuleSpan{frame.lookup_address(), frame.lookup_address() + 1, rule};
}

}  // namespace callsift
