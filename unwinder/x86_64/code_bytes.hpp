// Reads code a byte at a time, in either direction. Unreadable bytes match nothing.
#pragma once

#include <string_view>

#include "unwinder/target.hpp"

namespace callsift::unwinder {

/// sub $N, %rsp: with a constant of one byte, and then of four.
inline constexpr std::string_view kSubRsp[] = {"\x48\x83\xec", "\x48\x81\xec"};

class CodeBytes {
 public:
  explicit CodeBytes(Target& target) : target_(target) {}

  int byte(std::uint64_t address) {
    if (address / 8 != held_) {
      held_ = address / 8;
      is_readable_ = target_.read(held_ * 8, word_);
    }
    return is_readable_ ? static_cast<int>(word_ >> address % 8 * 8 & 0xff) : -1;
  }

  bool has(std::uint64_t address, std::string_view bytes) {
    for (const char expected : bytes) {
      if (byte(address++) != static_cast<std::uint8_t>(expected)) return false;
    }
    return true;
  }

  /// `mov %rsp, %rbp`, in either encoding.
  bool sets_rbp(std::uint64_t address) {
    return has(address, {"\x48\x89\xe5", 3}) || has(address, {"\x48\x8b\xec", 3});
  }

  /// The constant of either form of an instruction, or 0.
  std::uint32_t constant(std::uint64_t address, const std::string_view (&forms)[2]) {
    if (has(address, forms[0])) return byte(address + 3) & 0xff;
    return has(address, forms[1]) ? number(address + 3) : 0;
  }

  std::uint32_t number(std::uint64_t address) {
    std::uint32_t value = 0;
    for (unsigned place = 4; place-- > 0;) value = value << 8 | (byte(address + place) & 0xff);
    return value;
  }

 private:
  Target& target_;
  std::uint64_t held_ = 0;
  std::uint64_t word_ = 0;
  bool is_readable_ = false;
};

}  // namespace callsift::unwinder
