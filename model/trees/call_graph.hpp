// A profile as functions and the calls between them, in which recursion counts no cost twice.
#pragma once

#include <compare>
#include <map>
#include <span>
#include <vector>

#include "model/costs.hpp"
#include "model/profile.hpp"

namespace callsift {

/// A function's outermost frame on a stack is one node, and all its inner frames are another.
struct CallNode {
  FunctionId function = kNone;  // kNone for the root above all stacks
  bool recursive = false;

  std::strong_ordering operator<=>(const CallNode&) const = default;
};

struct CodePosition {
  FileId file = kNone;
  std::uint64_t address = 0;
  std::uint32_t line = 0;

  std::strong_ordering operator<=>(const CodePosition&) const = default;
};

using Amounts = std::vector<std::uint64_t>;  // one for each metric asked for

struct Call {
  Amounts amounts;  // without the calls into a node that was already on the stack
  std::uint64_t samples = 0;
};

struct PositionCosts {
  Amounts self;
  std::map<CallNode, Call> calls;
};

struct CallGraph {
  std::map<CallNode, std::map<CodePosition, PositionCosts>> nodes;  // always holds the root
  Amounts totals;
};

CallGraph build_call_graph(const Profile& profile, std::span<const Metric> metrics);

}  // namespace callsift
