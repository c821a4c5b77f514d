// A program may put a file on a number that it knows to be free. Just then, another thread may have
// a perf clock there, so these wait for it to go.
#include <unistd.h>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/signal/handler_lock.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"
#include "profiler/agent/waits/descriptors.hpp"

CALLSIFT_NEXT(dup2);
CALLSIFT_NEXT(dup3);

namespace callsift::agent {
namespace {

template <class Call>
int between_openings(int replaced, Call call) {
  forget_descriptors(replaced, replaced);
  constexpr std::uint64_t kPatienceNs = 200'000'000;
  if (process.threads <= 1 || process.sampling.perf_period_ns == 0 || shared_header() == nullptr ||
      !owns_this_memory()) {
    return call();
  }
  const SignalsHeld held;
  const bool has_lock = take_handler_lock(kPatienceNs);
  const int result = call();
  if (has_lock) release_handler_lock();
  return result;
}

}  // namespace

CALLSIFT_EXPORT int dup2(int from, int to) noexcept {
  return between_openings(to, [&] { return CALLSIFT_CALL_NEXT(dup2)(from, to); });
}

CALLSIFT_EXPORT int dup3(int from, int to, int flags) noexcept {
  return between_openings(to, [&] { return CALLSIFT_CALL_NEXT(dup3)(from, to, flags); });
}

}  // namespace callsift::agent
