#include "unwinder/x86_64/prologues.hpp"

#include <string_view>

#include "unwinder/x86_64/code_bytes.hpp"

namespace callsift::unwinder {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPushRbp = "\x55"sv;
constexpr std::string_view kPopRbp = "\x5d"sv;
constexpr std::string_view kSaveRbpInFrame = "\x48\x89\x6c\x24"sv;  // mov %rbp, N(%rsp)
constexpr std::string_view kAddRbp[] = {"\x48\x83\xc5"sv, "\x48\x81\xc5"sv};

Rule from_rsp(std::uint32_t offset, std::int8_t rbp_slot = 0) {
  return {.cfa_offset = static_cast<std::int32_t>(offset),
          .rbp_slot = rbp_slot,
          .kind = Rule::Kind::from_rsp};
}

// sub $8, %rsp; call *%rcx; add $8, %rsp; ret
Rule rule_in_python_trampoline(CodeBytes& code, std::uint64_t address) {
  constexpr std::string_view kTrampoline = "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"sv;
  if (code.has(address, kTrampoline)) return from_rsp(8);
  const bool is_inside = code.has(address - 4, kTrampoline) || code.has(address - 6, kTrampoline);
  return is_inside ? from_rsp(16) : Rule{};
}

bool is_at_entry(CodeBytes& code, std::uint64_t address) {
  if (code.has(address, "\x89\x84\x24"sv)) address += 7;  // HotSpot tests for room on the stack
  return code.has(address, kPushRbp) && code.sets_rbp(address + 1);
}

bool is_at_exit(CodeBytes& code, std::uint64_t address) {
  // HotSpot polls for a safepoint: cmp N(%r15), %rsp; ja
  if (code.has(address, "\x49\x3b\xa7"sv)) address += 7;
  if (code.has(address, "\x0f\x87"sv) && code.has(address - 8, "\x5d\x49\x3b\xa7"sv)) address += 6;
  return code.has(address, "\xc3"sv) || code.has(address, "\xc2"sv);
}

std::uint64_t reserved_from(CodeBytes& code, std::uint64_t address, std::uint64_t end) {
  for (std::uint64_t size = 0;; size += 8) {
    if (address >= end) return size;
    if (code.byte(address) == 0x41 && code.byte(address + 1) >> 3 == 0x50 >> 3) ++address;
    if (code.byte(address) >> 3 == 0x50 >> 3) {
      address += 1;
    } else if (code.byte(address) == 0x6a) {  // push $N
      address += 2;
    } else {
      return size + code.constant(address, kSubRsp);
    }
  }
}

}  // namespace

bool follows_call(Target& target, std::uint64_t address) {
  CodeBytes code(target);
  if (code.byte(address - 5) == 0xe8) return true;
  for (const unsigned length : {2U, 3U, 4U, 6U, 7U}) {
    if (code.byte(address - length) != 0xff) continue;
    const int operand = code.byte(address - length + 1);
    const int mode = operand >> 6;
    const bool has_index = mode != 3 && (operand & 7) == 4;
    const int base = (has_index ? code.byte(address - length + 2) : operand) & 7;
    const unsigned displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    if ((operand >> 3 & 7) == 2 && length == 2 + has_index + displacement) return true;
  }
  return false;
}

bool follows_local_call(Target& target, std::uint64_t address) {
  return CodeBytes(target).has(address - 5, "\xe8\x05\0\0\0\xe9"sv);
}

Rule rule_spelled_out(Target& target, Frame frame) {
  CodeBytes code(target);
  const std::uint64_t address = frame.address();
  const Rule in_trampoline = rule_in_python_trampoline(code, address);
  if (in_trampoline.kind != Rule::Kind::missing || frame.is_return_address()) return in_trampoline;
  if (is_at_entry(code, address) || is_at_exit(code, address)) return from_rsp(8);
  if (code.has(address - 1, kPushRbp) && code.sets_rbp(address)) return from_rsp(16, -2);

  // HotSpot's other prologue: sub $N, %rsp; mov %rbp, N-8(%rsp); mov %rsp, %rbp; add $N-8, %rbp
  for (const unsigned done : {0U, 7U, 12U, 15U}) {
    const std::uint64_t start = address - done;
    if (code.has(start, kSubRsp[1]) && code.has(start + 7, kSaveRbpInFrame) &&
        code.sets_rbp(start + 12)) {
      return done == 0 ? from_rsp(8)
                       : from_rsp(code.constant(start, kSubRsp) + 8, done > 7 ? -2 : 0);
    }
  }
  return {};
}

bool relies_on_frame_pointer(Target& target, std::uint64_t address) {
  CodeBytes code(target);
  return code.has(address, "\xc9"sv) ||          // leave
         code.has(address, "\x48\x8b\xe5"sv) ||  // mov %rbp, %rsp
         code.has(address, "\x48\x89\xec"sv) ||  // the same
         code.has(address, "\x48\x8b\x65"sv);    // mov N(%rbp), %rsp: HotSpot's interpreter
}

bool may_be_outside_frame(Target& target, std::uint64_t address) {
  constexpr std::uint64_t kLongestEntry = 48;
  constexpr std::uint64_t kLongestExit = 24;
  CodeBytes code(target);
  for (std::uint64_t ahead = 0; ahead < kLongestEntry; ++ahead) {
    if (code.sets_rbp(address + ahead)) return true;
  }
  for (std::uint64_t back = 1; back < kLongestExit; ++back) {
    const std::uint64_t pop = address - back;
    if (code.has(pop, kPopRbp) && (code.has(pop - 4, "\x48\x83\xc4"sv) ||  // add $N, %rsp
                                   relies_on_frame_pointer(target, pop - 3))) {
      return true;
    }
  }
  return false;
}

std::uint64_t reserved_after(Target& target, std::uint64_t address, std::uint64_t end) {
  CodeBytes code(target);
  return reserved_from(code, address, end);
}

std::uint64_t reserved_below_frame_pointer(Target& target, std::uint64_t address) {
  constexpr std::uint64_t kFurthestPrologue = 1 << 14;
  CodeBytes code(target);
  for (std::uint64_t at = address - 1; address - at < kFurthestPrologue; --at) {
    const int first = code.byte(at);
    const bool is_padding = (first == 0xcc || first == 0xf4) &&  // int3 or hlt, between functions
                            code.byte(at - 1) == first && code.byte(at - 2) == first;
    if (first < 0 || is_padding) break;
    if (first != 0x48) continue;
    const bool follows_push = code.has(at - 1, kPushRbp);
    if (code.sets_rbp(at)) {
      if (follows_push) return reserved_from(code, at + 3, address);
      if (code.has(at - 5, kSaveRbpInFrame)) return code.constant(at + 3, kAddRbp);
    }
    // HotSpot without -XX:+PreserveFramePointer, where rbp is a register like any other.
    if (code.has(at, kSaveRbpInFrame) || (follows_push && code.constant(at, kSubRsp) != 0)) break;
  }
  return 0;
}

}  // namespace callsift::unwinder
