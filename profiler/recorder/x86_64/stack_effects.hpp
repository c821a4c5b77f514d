// Runs instructions on symbols instead of values, to learn what they do to rsp, rbp and rbx.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "profiler/recorder/x86_64/instructions.hpp"

namespace callsift {

/// What a register held where the run began, plus an offset; or the word that then lay there.
struct Symbol {
  enum class Base : std::uint8_t { unknown, rsp, rbp, rbx };

  Base base = Base::unknown;
  std::int64_t offset = 0;
  bool is_loaded = false;

  bool is_address() const { return base != Base::unknown && !is_loaded; }
  Symbol plus(std::int64_t bytes) const {
    return is_address() ? Symbol{base, offset + bytes} : Symbol{};
  }
  friend bool operator==(const Symbol&, const Symbol&) = default;
};

inline constexpr Symbol kFirstRsp{Symbol::Base::rsp};
inline constexpr Symbol kFirstRbp{Symbol::Base::rbp};
inline constexpr Symbol kFirstRbx{Symbol::Base::rbx};

class StackEffects {
 public:
  /// A call is taken to have returned. Jumps and `ret` change nothing.
  void run(const Decoded& code);

  bool has_written(Symbol address) const;
  /// Where the run has put `value`, if it is still there.
  std::optional<Symbol> place_of(Symbol value) const;

  Symbol rsp = kFirstRsp;
  Symbol rbp = kFirstRbp;
  Symbol rbx = kFirstRbx;
  /// The last change to rsp was to pop a register that callers keep, as an epilogue does.
  bool has_just_restored = false;
  /// It has computed with the first value before saving it. No function does so with its caller's.
  bool has_used_rbp = false;
  bool has_used_rbx = false;

 private:
  Symbol* tracked(ZydisRegister name);
  Symbol address_of(const ZydisDecodedOperand& operand);
  Symbol value_of(const ZydisDecodedOperand& operand);
  Symbol load(Symbol address) const;
  void store(Symbol address, Symbol value);
  void assign(const ZydisDecodedOperand& operand, Symbol value);
  void note_uses(const Decoded& code);
  void pop_into(ZydisRegister name);

  std::vector<std::pair<Symbol, Symbol>> stores_;  // address and value
};

}  // namespace callsift
