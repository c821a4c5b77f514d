// Where inside one function its cost fell: on which source lines, and at which instructions.
#pragma once

#include <cstdint>
#include <map>

#include "model/costs.hpp"
#include "model/profile.hpp"

namespace callsift {

struct SelfAndTotal {
  Cost self;
  Cost total;  // with what is called or inlined there; a stack counts once
};

struct FunctionPositions {
  std::map<FileId, std::map<std::uint32_t, SelfAndTotal>> lines;  // kNone and 0 are unknown
  /// By an ELF address inside the instruction: for a call, its last byte.
  std::map<std::uint64_t, SelfAndTotal> addresses;
};

FunctionPositions position_costs(const Profile& profile, const Metric& metric, FunctionId function);

}  // namespace callsift
