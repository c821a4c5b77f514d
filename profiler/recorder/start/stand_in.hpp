// Lets the source that samples from outside stand in for the agent.
#pragma once

#include "profiler/recorder/sources/agent/agent_source.hpp"
#include "profiler/recorder/sources/outside/outside_source.hpp"

namespace callsift {

inline AgentSource::StandIn stand_in_by(OutsideSource& outside) {
  return {[&outside] { outside.drain(); }, [&outside](Task task) { outside.await_exec(task); },
          [&outside](pid_t pid) { outside.attach(pid); }};
}

}  // namespace callsift
