#include "profiler/recorder/start/launch.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <csignal>

#include "profiler/protocol/session_text.hpp"
#include "profiler/recorder/sink/journal.hpp"

namespace callsift {
namespace {

void put_agent_in_environment(const protocol::Ticket& ticket, const protocol::Terms& terms) {
  std::string list = terms.preload.data();
  const char* inherited = std::getenv("LD_PRELOAD");
  for (std::string_view rest = inherited != nullptr ? inherited : ""; !rest.empty();) {
    const std::string_view entry = protocol::take_preload_entry(rest);
    if (!entry.empty() && !entry.ends_with("libcallsift.so")) list += fmt::format(":{}", entry);
  }
  setenv("LD_PRELOAD", list.c_str(), 1);
  setenv(protocol::kSessionVariable, to_text(ticket, terms).data(), 1);
}

}  // namespace

Launched launch(const std::vector<std::string>& command, const LaunchPlan& plan,
                const SignalRelay& relay) {
  protocol::PathBuffer buffer;
  Launched launched;
  if (const char* path = protocol::find_on_path(command.front().c_str(), buffer)) {
    launched.obstacle = protocol::find_obstacle(path);
  }
  const bool is_held = launched.obstacle == protocol::Obstacle::none
                           ? plan.terms == nullptr
                           : can_sample_from_outside(launched.obstacle);
  std::array<int, 2> ends{-1, -1};
  if (is_held && pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot start the program");
  const Descriptor held_at(ends[0]);
  Descriptor hold(ends[1]);

  launched.start_ns = monotonic_ns();
  const ForkedCall child([&] {
    if (plan.terms != nullptr && !objects_to_preload(launched.obstacle)) {
      put_agent_in_environment(plan.ticket, *plan.terms);
    }
    hold = {};
    if (char none = 0; is_held) TEMP_FAILURE_RETRY(read(held_at.get(), &none, 1));
    relay.restore();
    return become_program(command, plan.affinity);
  });
  launched.pid = child.pid();
  if (launched.pid < 0) throw_errno("cannot start the program");
  if (is_held) {
    try {
      plan.without_agent(launched.pid);
    } catch (const std::runtime_error&) {
      kill(launched.pid, SIGKILL);
      child.reap();
      throw;
    }
    launched.start_ns = monotonic_ns();
    hold = {};
  }
  if (const std::optional<std::int64_t> error = child.result()) {
    child.reap();
    throw LaunchError(command.front(), static_cast<int>(*error));
  }
  close_inherited_files();
  return launched;
}

}  // namespace callsift
