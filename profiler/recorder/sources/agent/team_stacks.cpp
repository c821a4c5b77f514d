#include "profiler/recorder/sources/agent/team_stacks.hpp"

#include <algorithm>

#include "profiler/recorder/sources/walking.hpp"
#include "profiler/recorder/x86_64/frame_base.hpp"
#include "unwinder/x86_64/call_site.hpp"

namespace callsift {
namespace {

using Level = protocol::TeamCallers::Level;

bool read_if_open(RemoteProcess& process, std::uint64_t table, protocol::TeamId id,
                  protocol::Team& team) {
  const std::uint64_t address = table + protocol::index_of_team(id) * sizeof team;
  return id != 0 && read_bytes(process, address, &team, sizeof team) && team.open_as == id &&
         team.entry != 0;
}

}  // namespace

// `callers` end in the runtime's function that opened the region. That takes the place of the
// worker's outermost frames, up to the routine with which the runtime started the thread.
PlacedStack TeamStacks::joined(PlacedStack callers, PlacedStack own, bool is_wait) const {
  if (callers.stack == kNone || own.end != StackEnd::root) return own;
  const auto module_of = [&](LocationId location) { return journal_.module_of(location); };
  const ModuleId runtime = module_of(journal_.node(callers.stack).location);
  std::vector<LocationId> frames;
  for (StackId stack = own.stack; stack != kNone; stack = journal_.node(stack).caller) {
    frames.push_back(journal_.node(stack).location);
  }
  std::ranges::reverse(frames);
  const auto start = std::ranges::find(frames, runtime, module_of);
  if (start == frames.end()) return own;
  const auto inner = std::next(start);
  // A sleep outside the program's code may begin in a region, and last until the next one.
  const auto is_of_runtime_or_libc = [&](LocationId location) {
    return std::ranges::find(frames.begin(), inner, module_of(location), module_of) != inner;
  };
  if (is_wait && std::all_of(inner, frames.end(), is_of_runtime_or_libc)) return own;
  for (auto next = inner != frames.end() ? inner : start; next != frames.end(); ++next) {
    callers.stack = journal_.stack(callers.stack, *next);
  }
  return callers;
}

void TeamStacks::set_callers(Level level, PlacedStack callers) {
  sent_ = level == Level::none        ? PlacedStack{}
          : level == Level::outermost ? callers
                                      : joined(sent_, callers, false);
}

PlacedStack TeamStacks::read_callers(WaitReader& reader, Task task, std::uint64_t table,
                                     protocol::TeamId id, std::size_t depth) {
  RemoteProcess& process = reader.process();
  protocol::Team team{};
  if (depth == protocol::kDeepestTeams || !read_if_open(process, table, id, team)) return {};
  const std::span<unwinder::Frame> frames = room_for_walk();
  unwinder::Registers registers =
      unwinder::registers_of_caller(team.return_address, team.stack_pointer, team.frame_bases);
  frames[0] = innermost_frame(process, registers_at(team.entry));
  const unwinder::Walk walked = walk(process, reader.rules(), registers, frames.subspan(1));
  const PlacedStack own = reader.place_caller(task, {walked.depth + 1, walked.stop},
                                              {team.python_state, team.python_frame});
  return joined(read_callers(reader, task, table, team.outer, depth + 1), own, false);
}

// If the worker had joined before the look, and the region is open after all has been read, then
// nothing has changed meanwhile. An outer region outlasts those in it.
Sighting TeamStacks::look(const protocol::Membership& membership, Task task, WaitReader& reader,
                          const std::function<Sighting()>& look) {
  const protocol::TeamId id = membership.team;
  const std::uint64_t table = membership.table;
  Sighting sighting = look();
  if (id == 0 || !sighting.wait || sighting.wait->place.end != StackEnd::root) return sighting;
  const PlacedStack callers = read_callers(reader, task, table, id, 0);
  reader.process().begin_look(task);
  if (protocol::Team team{};
      callers.stack != kNone && read_if_open(reader.process(), table, id, team)) {
    sighting.wait->place = joined(callers, sighting.wait->place, true);
  }
  return sighting;
}

}  // namespace callsift
