// Puts an OpenMP worker's stacks under the callers of its parallel region, which are its master's.
#pragma once

#include "profiler/protocol/records.hpp"
#include "profiler/protocol/teams.hpp"
#include "profiler/recorder/sources/looks/wait_reader.hpp"

namespace callsift {

/// For one thread at a time. Any stack that cannot be joined is returned as it is.
class TeamStacks {
 public:
  explicit TeamStacks(Journal& journal) : journal_(journal) {}

  /// The callers that the agent has sent hold for all that it sends next.
  void set_callers(protocol::TeamCallers::Level level, PlacedStack callers);
  PlacedStack of_sample(PlacedStack own) const { return joined(sent_, own, false); }
  PlacedStack of_wait(PlacedStack own) const { return joined(sent_, own, true); }

  /// Makes the look, and reads the callers from the process.
  Sighting look(const protocol::Membership& membership, Task task, WaitReader& reader,
                const std::function<Sighting()>& look);

 private:
  PlacedStack joined(PlacedStack callers, PlacedStack own, bool is_wait) const;
  PlacedStack read_callers(WaitReader& reader, Task task, std::uint64_t table, protocol::TeamId id,
                           std::size_t depth);

  Journal& journal_;
  PlacedStack sent_;
};

}  // namespace callsift
