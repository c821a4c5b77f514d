// OpenMP's threads spin where others would sleep, so no wake says whom they waited for.
#pragma once

#include <map>

#include "model/profile.hpp"

namespace callsift {

class Dependencies;

class Spins {
 public:
  explicit Spins(const Profile& profile);

  bool is_spin(const Sample& sample) const {
    return sample.state == State::running && !places_.empty() &&
           places_[sample.stack] == Place::runtime;
  }
  /// What another of the team was at work on at about that time, or null.
  const Sample* work_meanwhile(const Dependencies& dependencies, const Sample& spin) const;

 private:
  enum class Place : std::uint8_t { outside, runtime, region };

  std::vector<Place> places_;  // by StackId; empty without OpenMP
  std::map<ProcessId, std::vector<ThreadId>> teams_;
};

}  // namespace callsift
