// What a recording is to hold.
#pragma once

#include <sched.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "symbolizer/options.hpp"

namespace callsift {

struct RecordSettings {
  std::string output;              // a stem; empty for names of our own choosing
  std::uint32_t frequency_hz = 0;  // 0 for the kernel's tick
  bool stacks = true;
  bool switches = false;
  bool sharing = false;
  bool from_outside = false;  // even where the agent could enter
  bool kernel = false;        // its frames
  bool exports = true;
  bool paused = false;
  bool wait_children = false;
  std::chrono::nanoseconds delay{};
  std::optional<std::chrono::nanoseconds> duration;
  std::optional<std::uint64_t> max_size;
  std::function<bool(const std::string& name)> selects_process;  // all, if empty
  symbolizer::Options naming;
  std::optional<cpu_set_t> affinity;  // of the program; the recorder stays where it may
};

}  // namespace callsift
