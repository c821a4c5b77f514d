#include "profiler/agent/seccomp_filter.hpp"

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "profiler/protocol/x86_64/abi.hpp"

namespace callsift::agent {
namespace {

using protocol::kSeccompArchitecture;

// clang-format off
constexpr std::array kOurCalls{
    // In a sample, or a wrapper.
    SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_rt_sigpending, SYS_rt_sigaction, SYS_clock_gettime,
    SYS_clock_nanosleep, SYS_readlink, SYS_getpid, SYS_getrusage,
    // When the program is sent one of our signals.
    SYS_rt_sigtimedwait,
    // At the start and end of a thread.
    SYS_gettid, SYS_timer_create, SYS_timer_settime, SYS_timer_delete, SYS_sigaltstack, SYS_prctl,
    SYS_prlimit64, SYS_futex, SYS_mmap, SYS_mremap, SYS_mprotect,
    // Around `fork` and `exec`.
    SYS_socket, SYS_setsockopt, SYS_getsockopt, SYS_connect, SYS_sendmsg, SYS_recvmsg, SYS_close,
    SYS_madvise, SYS_munmap, SYS_newfstatat, SYS_openat, SYS_pread64, SYS_access, SYS_fcntl};
// clang-format on
constexpr std::array kPerfClockCalls{SYS_perf_event_open, SYS_ioctl};
constexpr std::array kQuestions{SYS_getsockname, SYS_getpeername, SYS_shmctl, SYS_getppid};

using Value = std::uint64_t;
constexpr Value kUnknown = UINT64_MAX;  // it depends on the call's arguments

bool is_harmless(std::uint32_t verdict) {
  const std::uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
  return action != SECCOMP_RET_KILL_PROCESS && action != SECCOMP_RET_KILL_THREAD &&
         action != SECCOMP_RET_TRAP;
}

Value load(const sock_filter& step, std::uint32_t call) {
  if (step.code != (BPF_LD | BPF_W | BPF_ABS)) return kUnknown;
  if (step.k == offsetof(seccomp_data, nr)) return call;
  return step.k == offsetof(seccomp_data, arch) ? kSeccompArchitecture : kUnknown;
}

std::optional<bool> compare(const sock_filter& step, Value value) {
  if (value == kUnknown || BPF_SRC(step.code) != BPF_K) return {};
  switch (BPF_OP(step.code)) {
    case BPF_JEQ:
      return value == step.k;
    case BPF_JGT:
      return value > step.k;
    case BPF_JGE:
      return value >= step.k;
    default:
      return (value & step.k) != 0;
  }
}

// Jumps only go forward, so one pass finds every step that the call can reach.
bool is_fatal_to_call(std::span<const sock_filter> filter, std::uint32_t call) {
  // What the accumulator can hold on reaching each step.
  enum Arrival : std::uint8_t { with_call = 1, with_architecture = 2, with_anything = 4 };
  std::array<std::uint8_t, BPF_MAXINSNS> arrivals{with_anything};
  for (std::size_t index = 0; index < filter.size(); ++index) {
    const sock_filter& step = filter[index];
    const auto go_on = [&](std::size_t skipped, Value value) {
      if (index + 1 + skipped >= filter.size()) return;
      arrivals[index + 1 + skipped] |= value == call                   ? with_call
                                       : value == kSeccompArchitecture ? with_architecture
                                                                       : with_anything;
    };
    for (const Arrival arrival : {with_call, with_architecture, with_anything}) {
      if ((arrivals[index] & arrival) == 0) continue;
      const Value value = arrival == with_anything
                              ? kUnknown
                              : Value(arrival == with_call ? call : kSeccompArchitecture);
      if (BPF_CLASS(step.code) == BPF_RET) {
        if (BPF_RVAL(step.code) != BPF_K || !is_harmless(step.k)) return true;
      } else if (step.code == (BPF_JMP | BPF_JA)) {
        go_on(step.k, value);
      } else if (BPF_CLASS(step.code) == BPF_JMP) {
        if (compare(step, value) != false) go_on(step.jt, value);
        if (compare(step, value) != true) go_on(step.jf, value);
      } else {
        go_on(0, load(step, call));
      }
    }
  }
  return false;
}

bool is_fatal_to_any(std::span<const sock_filter> filter, std::span<const int> calls) {
  return filter.size() <= BPF_MAXINSNS &&
         std::ranges::any_of(calls, [&](int call) { return is_fatal_to_call(filter, call); });
}

}  // namespace

bool is_fatal_to_agent(std::span<const sock_filter> filter) {
  return is_fatal_to_any(filter, kOurCalls);
}

bool is_fatal_to_questions(std::span<const sock_filter> filter) {
  return is_fatal_to_any(filter, kQuestions);
}

bool is_fatal_to_perf_clocks(std::span<const sock_filter> filter) {
  return is_fatal_to_any(filter, kPerfClockCalls);
}

}  // namespace callsift::agent
