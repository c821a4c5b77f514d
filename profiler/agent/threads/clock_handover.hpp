// Gets a new thread's perf clocks open before it runs the program's code, and before its creator
// returns. So neither can meet the descriptors, which exist for some microseconds.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "profiler/agent/signal/perf_clock.hpp"

namespace callsift::agent {

/// A thread's timer takes one of the user's pending signals, and its perf clock's another while on
/// its way. Half of them stay the program's.
bool has_signals_to_spare();

void count_thread_end();

/// Whichever thread comes first opens the clocks, and the other waits for it.
class ClockHandover {
 public:
  /// Tells this thread from later ones, since it may be over before its creator goes on. 0 if it is
  /// to have no clocks.
  using Turn = std::uint64_t;

  /// Before the thread is created. With a turn, the handover also stores the thread's handle in
  /// `programs_handle`: other creators may be writing there too, so it is never read.
  Turn prepare(pthread_t* programs_handle = nullptr);
  void as_creator(Turn turn, pthread_t thread, PerfClock& clock);
  /// Signals must be held.
  void as_new_thread(PerfClock& clock);
  /// In a fork child, where no other thread is left to finish.
  void reset() { owner_ = 0; }

 private:
  void open_once(Turn turn, pthread_t thread, PerfClock& clock);
  void lock(std::uint32_t tid);
  void unlock(std::uint32_t tid);

  std::atomic<std::uint32_t> owner_{0};
  std::atomic<Turn> waiting_{0};
  Turn turns_ = 0;
  pthread_t* programs_handle_ = nullptr;
};

}  // namespace callsift::agent
