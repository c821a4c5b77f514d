// Where the time of N threads went in one recorded run: N times its duration, split four ways.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>

#include "model/profile.hpp"

namespace callsift {

/// In seconds.
struct TimeSplit {
  double cpu = 0;       // on a CPU, working
  double locks = 0;     // waiting or spinning on locks and barriers
  double cpu_wait = 0;  // ready to run, without a CPU
  double serial = 0;    // the rest: threads had nothing to do, or were not there

  double total() const { return cpu + locks + cpu_wait + serial; }
  void add(const TimeSplit& other, double factor);
};

/// A function's name and its module's path: the same in every recording of a program.
using FunctionKey = std::pair<std::string, std::string>;

struct ThreadBudget {
  double wall_s = 0;
  std::size_t threads_seen = 0;
  std::size_t threads_at_once = 0;  // the most; all that `make -j` changes
  TimeSplit whole;
  /// A function's `serial` is the time that other threads stood idle while it ran. No stack is
  /// known for `cpu_wait`.
  std::map<FunctionKey, TimeSplit> functions;
};

/// Takes a named profile with switches, whose samples are not merged.
ThreadBudget thread_budget(const Profile& profile, unsigned threads);

}  // namespace callsift
