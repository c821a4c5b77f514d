// Notes where a master opens a parallel region, and which workers then run its body. Nothing is
// walked here, and no system call made unless a sample is being taken.
#include <algorithm>

#include "profiler/agent/openmp/hooks.hpp"
#include "profiler/agent/openmp/x86_64/stubs.hpp"
#include "profiler/agent/signal/openmp/team_callers.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/python/python_stack.hpp"

namespace callsift::agent {
namespace {

using protocol::Team;
using Span = RuntimeEntry::Span;

static_assert(protocol::kMostTeams == kStubCount);

constinit std::atomic<std::size_t> teams_used{0};

// The child of a raw `fork` keeps the state, but not its slot.
ThreadState* recorded_thread() { return shared_header() != nullptr ? this_thread.state : nullptr; }

void push(std::uint16_t& list, Team& team) {
  team.next = std::exchange(list, static_cast<std::uint16_t>(&team - teams.data() + 1));
}

Team& pop(std::uint16_t& list) { return teams[std::exchange(list, teams[list - 1].next) - 1]; }

Team* take_team(ThreadState& master) {
  if (master.spare_teams != 0) return &pop(master.spare_teams);
  const std::size_t index = teams_used < teams.size() ? teams_used++ : teams.size();
  if (index >= teams.size()) return nullptr;
  teams[index].id = index;
  teams[index].master = &master;
  return &teams[index];
}

// A reader may never finish: it does not exist in a child of `fork`.
[[gnu::cold]] bool await_readers(const Team& team) {
  constexpr int kSpins = 100'000, kNaps = 10'000;
  constexpr timespec kNap{0, 50'000};
  for (int tries = 0; team.readers != 0 && tries < kSpins + kNaps; ++tries) {
    if (tries >= kSpins) system_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &kNap, 0);
  }
  return team.readers == 0;
}

void close_team(Team& team) {
  team.open_as = 0;
  if (team.readers != 0 && !await_readers(team)) return;
  push(static_cast<ThreadState*>(team.master)->spare_teams, team);
}

Team* open_team(ThreadState& master, HookedCall& call, Hook& hook, const Destination& to) {
  Team* team = take_team(master);
  if (team == nullptr) return nullptr;
  team->id += protocol::kMostTeams;
  team->body = std::exchange(call.arguments[hook.entry->body_argument],
                             body_stub(protocol::index_of_team(team->id)));
  const cpython::Caller python = own_python_caller(master);
  team->python_state = python.thread;
  team->python_frame = python.frame;
  team->unbound_hook = to.is_unbound ? &hook : nullptr;
  team->entry.store(to.is_unbound ? 0 : to.function, std::memory_order_relaxed);
  team->outer = master.slot->membership.team.load(std::memory_order_relaxed);
  team->return_address = call.return_address;
  team->stack_pointer = call.callers_stack_pointer();
  team->frame_bases = call.frame_bases();
  team->open_as.store(team->id, std::memory_order_release);
  return team;
}

// Between a start and its end, each start that we did not follow has an end that is not ours.
Team* team_at_end(ThreadState& master, const HookedCall& call) {
  if (master.unfollowed_starts != 0) {
    --master.unfollowed_starts;
    return nullptr;
  }
  const bool is_ours =
      master.started_teams != 0 &&
      call.callers_stack_pointer() >= teams[master.started_teams - 1].stack_pointer;
  return is_ours ? &pop(master.started_teams) : nullptr;
}

std::int64_t arguments_on_stack(const RuntimeEntry& entry, const HookedCall& call) {
  const std::int64_t variadic =
      entry.is_variadic ? static_cast<std::int32_t>(call.arguments[1]) : 0;
  return std::max<std::int64_t>(entry.arguments + variadic - kArgumentsInRegisters, 0);
}

}  // namespace

Forwarding callsift_before_hooked_call(HookedCall& call) {
  Hook& hook = hook_numbered(call.hook);
  const Destination to = destination_of(hook);
  const Span span = hook.entry->span;
  Team* team = nullptr;
  if (ThreadState* master = recorded_thread()) {
    if (span == Span::end) {
      team = team_at_end(*master, call);
    } else if (to.may_follow && (span == Span::whole || master->unfollowed_starts == 0)) {
      team = open_team(*master, call, hook, to);
    }
    if (span == Span::start) {
      if (team != nullptr) push(master->started_teams, *team);
      // The loader is about to unhook that call, and then its end too.
      if (team == nullptr && !to.is_unbound) ++master->unfollowed_starts;
      team = nullptr;
    }
  }
  call.kept = team;
  return {to.function, team != nullptr ? arguments_on_stack(*hook.entry, call) : Forwarding::kJump};
}

void callsift_after_hooked_call(HookedCall& call) { close_team(*static_cast<Team*>(call.kept)); }

std::uint64_t callsift_before_body(std::size_t index) {
  Team& team = teams[index];
  if (team.unbound_hook != nullptr) team.entry = hook_again(*static_cast<Hook*>(team.unbound_hook));
  ThreadState* worker = recorded_thread();
  if (worker != nullptr && worker != team.master) {
    protocol::Membership& membership = worker->slot->membership;
    membership.table.store(reinterpret_cast<std::uint64_t>(teams.data()),
                           std::memory_order_relaxed);
    membership.team.store(team.id, std::memory_order_release);
  }
  return team.body;
}

}  // namespace callsift::agent
