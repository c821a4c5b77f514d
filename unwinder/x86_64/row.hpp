// One row of unwind rules as libunwind 1.6 lays it out, and its reduction to a Rule. The layout is
// private to libunwind, so the decoder proves it on known rules before relying on it.
#pragma once

#include <array>
#include <cstdint>

#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

struct Row {
  enum class Where : std::uint8_t { undefined, same, at_cfa_offset, in_register };
  static constexpr unsigned kCfaRegister = 17;
  static constexpr unsigned kCfaOffset = 18;

  std::uint64_t return_column;
  std::array<Where, 19> where;
  std::array<std::int64_t, 19> value;
};
static_assert(sizeof(Row) == 184);

Rule compact(const Row& row);

}  // namespace callsift::unwinder
