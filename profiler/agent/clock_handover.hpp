// Gets a new thread's perf clocks open before it runs the program's code, and before its creator
// returns. So neither can meet the descriptors, which exist for some microseconds.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "profiler/agent/signal/perf_clock.hpp"

namespace callsift::agent {

void count_thread_end();

/// Whichever thread comes first opens the clocks, and the other waits for it.
class ClockHandover {
 public:
  /// Tells this thread from later ones, since it may be over before its creator goes on.
  using Turn = std::uint32_t;

  /// Before the thread is created.
  Turn prepare();
  void as_creator(Turn turn, const pthread_t* thread, PerfClock& clock);
  /// Signals must be held.
  void as_new_thread(PerfClock& clock);

 private:
  bool claim(Turn turn);
  void finish(Turn turn);
  void await(Turn turn);

  std::atomic<std::uint32_t> state_{0};
};

}  // namespace callsift::agent
