// The recording as it grows: enters each location, stack and note once, and turns the clock's
// times into the recording's.
#pragma once

#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "formats/recording/writer.hpp"
#include "model/excess.hpp"
#include "model/notes/make_note.hpp"
#include "model/trees/stack_tree.hpp"

namespace callsift {

/// CLOCK_MONOTONIC, which every source reads.
std::uint64_t monotonic_ns();
std::uint64_t read_clock(clockid_t clock);

/// As a sample's region: the program had paused sampling. It counts towards the totals, and is not
/// kept.
inline constexpr RegionPathId kPausedRegion = kNone - 1;

class Journal {
 public:
  explicit Journal(int descriptor) : writer_(descriptor) {}

  RecordingWriter& writer() { return writer_; }

  void start_clock(std::uint64_t now_ns) { origin_ns_ = now_ns; }
  std::uint64_t origin_ns() const { return origin_ns_; }
  std::uint64_t since_start(std::uint64_t time_ns) const { return excess(time_ns, origin_ns_); }

  LocationId location(LocationKind kind, ModuleId module, std::uint64_t address);
  StackId stack(StackId caller, LocationId location);
  /// A stack of one frame. `label` is one of the model's constants.
  StackId label(std::string_view label);

  /// Of a stack from `stack` or `label`.
  Stack node(StackId stack) const { return nodes_[stack]; }
  ModuleId module_of(LocationId location) const {
    return location < modules_.size() ? modules_[location] : kNone;
  }

  /// Its time is the clock's.
  void add(Sample sample);
  /// Once, however often it is said. Past a hundred, they are only counted.
  void note(const Note& note);
  /// A note on one process. Those that differ only in subjects and figures become one note, which
  /// counts the processes, each once.
  void note(const Process& process, const Note& note);
  /// The same for `count` more processes of the program `name`, which is empty if it is not known.
  void note(std::string_view name, std::uint64_t count, const Note& note);

 private:
  using LocationKey = std::array<std::uint64_t, 2>;
  struct LocationHash {
    std::size_t operator()(const LocationKey& key) const { return key[0] * 0x9e3779b1 + key[1]; }
  };

  struct Group {
    std::uint32_t number = 0;
    Note first;
    std::uint64_t processes = 0;
    std::vector<std::pair<std::string, std::uint64_t>> named;  // the first few programs
    std::set<std::pair<std::uint32_t, std::uint32_t>> pids;
  };

  Group& group_of(const Note& note);

  RecordingWriter writer_;
  std::uint64_t origin_ns_ = 0;
  std::unordered_map<LocationKey, LocationId, LocationHash> locations_;
  StackIds stacks_;
  std::vector<Stack> nodes_;
  std::vector<ModuleId> modules_;  // by location
  std::unordered_map<std::string_view, StackId> labels_;
  std::set<std::string> notes_;
  std::map<std::string, Group> groups_;  // by their kinds and details
};

}  // namespace callsift
