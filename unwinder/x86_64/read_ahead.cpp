#include "unwinder/x86_64/read_ahead.hpp"

#include <algorithm>
#include <array>

namespace callsift::unwinder {
namespace {

enum class Effect : std::uint8_t { none, grow, shrink, push_rbp, pop_rbp, jump, leave };

struct Form {
  std::uint32_t opening;  // its first bytes, as a little-endian number
  std::uint8_t opening_size;
  std::uint8_t size;
  Effect effect = Effect::none;
};

// A conditional jump is not taken: either way, the stack is the same at the `ret`.
constexpr std::array<Form, 31> kForms{{
    {0xc3, 1, 1, Effect::leave},         // ret
    {0x0f66e0ff, 4, 8},                  // jmp *%rax and a nop, which the `je` before them skips
    {0x1f0fe0ff, 4, 9},                  // likewise
    {0xe9, 1, 5, Effect::jump},          // jmp
    {0x08ec8348, 4, 4, Effect::grow},    // sub $8, %rsp
    {0x08c48348, 4, 4, Effect::shrink},  // add $8, %rsp
    {0x55, 1, 1, Effect::push_rbp},
    {0x5d, 1, 1, Effect::pop_rbp},
    {0xfa1e0ff3, 4, 4},  // endbr64
    {0x74, 1, 2},        // je
    {0x75, 1, 2},        // jne
    {0x7c, 1, 2},        // jl, after the system call in `clone`, where its rules have ended
    {0xe8, 1, 5},        // call
    {0xd0ff, 2, 2},      // call *%rax
    {0xe58948, 3, 3},    // mov %rsp, %rbp
    {0x3d80, 2, 7},      // cmpb, with a variable
    {0x3d8348, 3, 8},    // cmpq
    {0x05c6, 2, 7},      // movb
    {0x058b48, 3, 7},    // a variable to %rax
    {0x3d8b48, 3, 7},    // to %rdi
    {0x058d48, 3, 7},    // an address to %rax
    {0x3d8d48, 3, 7},    // to %rdi
    {0x358d48, 3, 7},    // to %rsi
    {0xc08548, 3, 3},    // test %rax, %rax
    {0xf83948, 3, 3},    // cmp %rdi, %rax
    {0xfe2948, 3, 3},    // sub %rdi, %rsi
    {0xf08948, 3, 3},    // mov %rsi, %rax
    {0x3feec148, 4, 4},  // shr $63, %rsi
    {0x03f8c148, 4, 4},  // sar $3, %rax
    {0xc60148, 3, 3},    // add %rax, %rsi
    {0xfed148, 3, 3},    // sar %rsi
}};

}  // namespace

Rule rule_by_reading_ahead(Target& target, Frame frame) {
  constexpr int kMostInstructions = 32;
  std::uint64_t address = frame.address();
  std::int32_t height = 0;  // of the stack pointer, above what it is in `frame`
  std::int32_t rbp_saved_at = -1;
  std::uint64_t code = 0;
  for (int count = 0; count < kMostInstructions && target.read(address, code); ++count) {
    const auto* form = std::ranges::find_if(kForms, [&](const Form& known) {
      return (code & ((std::uint64_t{1} << 8 * known.opening_size) - 1)) == known.opening;
    });
    if (form == kForms.end()) break;
    address += form->size;
    if (form->effect == Effect::jump) address += static_cast<std::int32_t>(code >> 8);
    if (form->effect == Effect::pop_rbp && height >= 0) rbp_saved_at = height;
    if (form->effect == Effect::grow || form->effect == Effect::push_rbp) height -= 8;
    if (form->effect == Effect::shrink || form->effect == Effect::pop_rbp) height += 8;
    if (form->effect != Effect::leave) continue;
    if (height < 0) break;
    const std::int32_t cfa = height + 8;
    return {.cfa_offset = cfa,
            .rbp_slot = static_cast<std::int8_t>(rbp_saved_at < 0 ? 0 : (rbp_saved_at - cfa) / 8),
            .kind = Rule::Kind::from_rsp};
  }
  return {.kind = Rule::Kind::missing};
}

}  // namespace callsift::unwinder
