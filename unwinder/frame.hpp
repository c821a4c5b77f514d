// One frame of a walked stack, packed into a word, and the reasons why a walk ends.
#pragma once

#include <cstdint>

namespace callsift::unwinder {

/// Numbers the modules of one process. An index is never used again for other code.
using ModuleIndex = std::uint16_t;
inline constexpr ModuleIndex kNoModule = 0x7fff;

/// The runtime address of an instruction that was about to run.
enum class Instruction : std::uint64_t {};
/// The runtime address just past a call, which may already belong to another function.
enum class ReturnAddress : std::uint64_t {};

class Frame {
 public:
  static constexpr std::uint64_t kAddressMask = (std::uint64_t{1} << 48) - 1;

  Frame() = default;
  constexpr Frame(Instruction address, ModuleIndex module)
      : word_((static_cast<std::uint64_t>(address) & kAddressMask) | std::uint64_t{module} << 48) {}
  constexpr Frame(ReturnAddress address, ModuleIndex module)
      : word_(Frame(static_cast<Instruction>(address), module).word_ | kReturnBit) {}

  constexpr std::uint64_t address() const { return word_ & kAddressMask; }
  constexpr ModuleIndex module() const { return (word_ >> 48) & kNoModule; }
  constexpr bool is_return_address() const { return (word_ & kReturnBit) != 0; }
  /// An address inside the instruction that this frame is executing.
  constexpr std::uint64_t lookup_address() const { return address() - (word_ >> 63); }
  /// That, with the module above it.
  constexpr std::uint64_t lookup_word() const { return (word_ & ~kReturnBit) - (word_ >> 63); }
  constexpr std::uint64_t word() const { return word_; }

  friend constexpr bool operator==(Frame, Frame) = default;

 private:
  static constexpr std::uint64_t kReturnBit = std::uint64_t{1} << 63;
  std::uint64_t word_;
};

/// Every reason after `not_walked` is a truncation.
enum class Stop : std::uint8_t {
  root,
  not_walked,
  too_deep,
  no_unwind_data,     // the module has no rule for the address
  unknown_code,       // the address lies in no module
  unreadable_memory,  // a rule points at memory that is not there
  unknown_register,   // a rule needs a register whose value was lost
  bad_unwind_data,    // a rule makes no sense, or no progress
  busy,               // another thread kept the decoder for too long
};

}  // namespace callsift::unwinder
