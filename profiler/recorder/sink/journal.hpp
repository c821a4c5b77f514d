// The recording as it grows: enters each location, stack and note once, and turns the clock's
// times into the recording's.
#pragma once

#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "formats/recording/writer.hpp"

namespace callsift {

/// CLOCK_MONOTONIC, as agents read it too.
std::uint64_t monotonic_ns();
std::uint64_t read_clock(clockid_t clock);

/// As a sample's region: the program had paused sampling. It balances the books, and is not kept.
inline constexpr RegionPathId kPausedRegion = kNone - 1;

class Journal {
 public:
  explicit Journal(int descriptor) : writer_(descriptor) {}

  RecordingWriter& writer() { return writer_; }

  void start_clock(std::uint64_t now_ns) { origin_ns_ = now_ns; }
  std::uint64_t origin_ns() const { return origin_ns_; }
  std::uint64_t since_start(std::uint64_t time_ns) const {
    return time_ns - std::min(time_ns, origin_ns_);
  }

  LocationId location(LocationKind kind, ModuleId module, std::uint64_t address);
  StackId stack(StackId caller, LocationId location);
  /// A stack of one frame. `label` is one of the model's constants.
  StackId label(std::string_view label);

  /// Its time is the clock's.
  void add(Sample sample);
  /// Once, however often it is said. Past a hundred, they are only counted.
  void note(const std::string& sentence);
  /// A sentence that quotes the name of one process. Those that differ only in names and figures
  /// become one note, which counts the processes, each once.
  void note(const Process& process, const std::string& sentence);
  /// The same for `count` more processes. Unless `is_theirs`, the name is only that of their like.
  void note(std::string_view name, std::uint64_t count, const std::string& sentence,
            bool is_theirs = true);

 private:
  using LocationKey = std::array<std::uint64_t, 2>;
  struct LocationHash {
    std::size_t operator()(const LocationKey& key) const { return key[0] * 0x9e3779b1 + key[1]; }
  };

  struct Topic {
    std::uint32_t number = 0;
    std::string sentence;  // the first
    std::uint64_t processes = 0;
    std::vector<std::pair<std::string, std::uint64_t>> named;  // the first few programs
    std::set<std::pair<std::uint32_t, std::uint32_t>> pids;
  };

  Topic& topic_of(std::string_view name, const std::string& sentence);
  void count_in(Topic& topic, std::string_view name, std::uint64_t count);

  RecordingWriter writer_;
  std::uint64_t origin_ns_ = 0;
  std::unordered_map<LocationKey, LocationId, LocationHash> locations_;
  std::unordered_map<std::uint64_t, StackId> stacks_;
  std::unordered_map<std::string_view, StackId> labels_;
  std::set<std::string> notes_;
  std::map<std::string, Topic> topics_;  // by their wording
};

}  // namespace callsift
