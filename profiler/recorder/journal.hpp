// The recording as it grows: enters each location, stack and note once, and turns the clock's
// times into the recording's.
#pragma once

#include <array>
#include <set>
#include <unordered_map>

#include "formats/recording_writer.hpp"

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
  /// Once, however often it is said. Past a hundred, no more.
  void note(const std::string& sentence);

 private:
  using LocationKey = std::array<std::uint64_t, 2>;
  struct LocationHash {
    std::size_t operator()(const LocationKey& key) const { return key[0] * 0x9e3779b1 + key[1]; }
  };

  RecordingWriter writer_;
  std::uint64_t origin_ns_ = 0;
  std::unordered_map<LocationKey, LocationId, LocationHash> locations_;
  std::unordered_map<std::uint64_t, StackId> stacks_;
  std::unordered_map<std::string_view, StackId> labels_;
  std::set<std::string> notes_;
};

}  // namespace callsift
