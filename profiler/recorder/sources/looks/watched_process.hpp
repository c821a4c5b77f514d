// Looks at all the threads of some processes, and finds those that keep others waiting, where that
// can be seen from outside.
#pragma once

#include "profiler/recorder/sources/looks/thread_watch.hpp"

namespace callsift {

struct WatchedProcess {
  WaitReader reader;
  std::vector<ThreadWatch*> threads;
  bool is_in_exec = false;  // what we know of its memory is then of a program that is gone
};

/// True if the threads should soon be looked at again.
bool look_at(std::span<WatchedProcess* const> processes, Round round);

}  // namespace callsift
