// What the kernel writes into a ring for our clocks.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "profiler/os/proc_files.hpp"
#include "unwinder/target.hpp"
#include "unwinder/x86_64/registers.hpp"

namespace callsift {

struct ClockFired {
  std::uint64_t period_ns = 0;
  bool in_kernel = false;
  std::span<const std::uint64_t> kernel_frames;  // innermost first
  std::span<const std::uint64_t> user_chain;     // return addresses, by the frame pointers
  std::optional<unwinder::Registers> registers;  // the user's, of a 64-bit program
  unwinder::StackWindow stack;
};

struct CodeMapped {
  MapsLine line;
};

struct ThreadNamed {
  std::string name;
  bool by_exec = false;
};

struct ThreadBorn {
  Task child;
};

struct ThreadEnded {};

struct ThreadSwitched {
  bool leaves_cpu = false;
  bool is_preempted = false;
};

/// It points into the words that it was read from.
struct PerfRecord {
  Task task;  // that was running; 0 if it is outside our PID namespace
  std::uint64_t time_ns = 0;
  std::uint64_t event_id = 0;
  std::size_t ring = 0;
  std::variant<ClockFired, CodeMapped, ThreadNamed, ThreadBorn, ThreadEnded, ThreadSwitched> news;
};

/// What every clock asks for in each sample. One that wants none of a part has it empty.
std::uint64_t perf_sample_type(bool has_stack);

/// `words` begin with the record's header. None for a kind that is of no use here.
std::optional<PerfRecord> parse_perf_record(std::span<const std::uint64_t> words);

/// How many words into a record its time lies.
std::size_t place_of_time(std::uint64_t header);
std::size_t words_in_record(std::uint64_t header);

}  // namespace callsift
