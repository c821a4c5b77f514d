#include "profiler/recorder/start/launch.hpp"

#include <fmt/format.h>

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

Launched launch(const std::vector<std::string>& command, const protocol::Ticket& ticket,
                const protocol::Terms& terms, const SignalRelay& relay,
                const std::optional<cpu_set_t>& affinity) {
  protocol::PathBuffer buffer;
  Launched launched;
  if (const char* path = protocol::find_on_path(command.front().c_str(), buffer)) {
    launched.obstacle = protocol::find_obstacle(path);
  }
  launched.start_ns = monotonic_ns();
  const ForkedCall child([&] {
    if (!objects_to_preload(launched.obstacle)) put_agent_in_environment(ticket, terms);
    relay.restore();
    return become_program(command, affinity);
  });
  launched.pid = child.pid();
  if (launched.pid < 0) throw_errno("cannot start the program");
  if (const std::optional<std::int64_t> error = child.result()) {
    child.reap();
    throw LaunchError(command.front(), static_cast<int>(*error));
  }
  close_inherited_files();
  return launched;
}

}  // namespace callsift
