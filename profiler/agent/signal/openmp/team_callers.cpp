#include "profiler/agent/signal/openmp/team_callers.hpp"

#include "profiler/agent/signal/stack_capture.hpp"
#include "unwinder/x86_64/call_site.hpp"

namespace callsift::agent {

using protocol::Team;
using protocol::TeamCallers;
using protocol::TeamId;

constinit std::array<Team, protocol::kMostTeams> teams{};

namespace {

using Level = TeamCallers::Level;

constexpr TeamId kWorthAnotherTry = UINT64_MAX;

// Null if the region is over. Otherwise its master stays in it until `readers` is lowered again.
Team* hold(TeamId id) {
  Team& team = teams[protocol::index_of_team(id)];
  if (id == 0 || team.open_as != id || team.entry == 0) return nullptr;
  ++team.readers;
  if (team.open_as == id) return &team;
  --team.readers;
  return nullptr;
}

bool send(ThreadState& thread, unwinder::Walk walk, Level level) {
  TeamCallers record{.header = {protocol::RecordType::team_callers, sizeof record}, .level = level};
  return send_with_stack(thread, walk, record.header, record.stack);
}

}  // namespace

bool send_callers_of_team(ThreadState& thread) {
  const TeamId id = thread.slot->membership.team.load(std::memory_order_relaxed);
  const bool is_open = teams[protocol::index_of_team(id)].open_as == id;
  if (thread.sent_team == (is_open ? id : 0)) return true;

  std::array<Team*, protocol::kDeepestTeams> held;  // innermost first
  std::size_t count = 0;
  for (TeamId next = id; count < held.size() && (held[count] = hold(next)) != nullptr;) {
    next = held[count++]->outer;
  }
  thread.top_frame = {};
  bool is_sent = count != 0 || send(thread, {}, Level::none);
  bool is_whole = true;
  for (std::size_t level = 0; level < count; ++level) {
    Team& team = *held[count - 1 - level];
    unwinder::Registers registers =
        unwinder::registers_of_caller(team.return_address, team.stack_pointer, team.frame_bases);
    if (is_sent) {
      const unwinder::Walk walk = capture_stack(thread, registers, team.entry);
      is_whole = is_whole && walk.stop == unwinder::Stop::root;
      thread.walked_team = &team;
      is_sent = send(thread, walk, level == 0 ? Level::outermost : Level::nested);
      thread.walked_team = nullptr;
    }
    --team.readers;
  }
  thread.sent_team = !is_sent || !is_whole ? kWorthAnotherTry : count != 0 ? id : 0;
  return is_sent;
}

}  // namespace callsift::agent
