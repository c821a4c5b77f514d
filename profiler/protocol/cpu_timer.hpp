// The timer that samples a thread. The agent sets it, and the recorder first tries the same one.
#pragma once

#include <csignal>
#include <ctime>

namespace callsift::protocol {

/// The calling thread's CPU clocks, as the kernel encodes them. The first two advance by whole
/// ticks, according to the mode that each tick found the thread in.
enum class CpuClock : clockid_t { ticks = -4, user_ticks = -3, exact = -2 };

inline clockid_t exact_clock_of(long tid) { return static_cast<clockid_t>(~tid * 8 + 6); }
inline long thread_of(clockid_t clock) { return ~(clock >> 3); }

/// The kernel looks at CPU timers only on its tick. A period of a whole tick would never expire in
/// a thread that lives for less, so this asks for next to nothing.
inline constexpr itimerspec kOnEveryTick{{0, 1000}, {0, 1000}};

inline sigevent signal_for_thread(int signal, long tid) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event._sigev_un._tid = static_cast<pid_t>(tid);
  return event;
}

}  // namespace callsift::protocol
