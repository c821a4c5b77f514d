// What the page is told of profiles: one tree of function calls, and costs at its nodes in time.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/costs.hpp"
#include "model/trees/function_tree.hpp"

namespace callsift {

struct PageFunction {
  std::string name;  // all printable
  std::string module;
  std::string source;  // "file:line"

  auto operator<=>(const PageFunction&) const = default;
};

/// The keys of its nodes are indices of `functions`.
class PageTree {
 public:
  enum class Match : std::uint8_t { by_definition, by_name };

  /// Returns the node of each of the profile's stacks.
  std::vector<std::uint32_t> add(const Profile& profile, Match match);

  std::vector<PageFunction> functions = {{"all"}};
  FunctionTree calls;

 private:
  std::map<PageFunction, std::uint32_t> known_functions_;
};

struct PageEvent {
  std::uint32_t series = 0;  // which of the page's measures it counts in
  std::uint32_t node = 0;
  ThreadId thread = 0;
  std::uint64_t start_us = 0;
  std::uint64_t end_us = 0;
  Cost cost;
};

/// Joins events that begin and end close together, so that the page's size follows the number of
/// stacks and not the length of the run.
void join_close_events(std::vector<PageEvent>& events, std::uint64_t duration_us);

}  // namespace callsift
