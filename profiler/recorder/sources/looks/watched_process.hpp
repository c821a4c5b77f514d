// Looks at all the threads of some processes, and finds those that keep others waiting, where that
// can be seen from outside.
#pragma once

#include <functional>

#include "profiler/recorder/sources/looks/thread_watch.hpp"

namespace callsift {

struct WatchedProcess {
  WaitReader reader;
  std::vector<ThreadWatch*> threads;
  /// Its threads are then of a program that is gone. Asked just before they are looked at, since a
  /// round over many threads takes longer than an `exec`.
  std::function<bool()> is_in_exec = [] { return false; };
};

/// True if the threads should soon be looked at again.
bool look_at(std::span<WatchedProcess* const> processes, Round round);

}  // namespace callsift
