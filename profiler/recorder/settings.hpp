// What a recording is to hold, and the reading of each setting as people type it.
#pragma once

#include <sched.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbolizer/options.hpp"

namespace callsift {

struct RecordSettings {
  std::string output;              // a stem; empty for names of our own choosing
  std::uint32_t frequency_hz = 0;  // 0 for the kernel's tick
  bool stacks = true;
  bool switches = false;
  bool sharing = false;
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

// Each throws std::runtime_error, naming `source`: the flag or variable that held `text`.
std::uint32_t parse_frequency(std::string_view source, std::string_view text);
bool parse_toggle(std::string_view source, std::string_view text);
std::chrono::nanoseconds parse_duration(std::string_view source, std::string_view text);
std::uint64_t parse_size(std::string_view source, std::string_view text);

}  // namespace callsift
