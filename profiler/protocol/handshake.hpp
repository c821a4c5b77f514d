// How an agent finds its recorder, and what the two say to each other over a socket that the agent
// holds only for a moment.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "profiler/protocol/perf_clock.hpp"

namespace callsift::protocol {

/// Agent and recorder must come from one build. This changes with any layout in this folder.
inline constexpr std::uint32_t kVersion = 3;

/// Holds a Ticket, in hexadecimal.
inline constexpr const char* kSessionVariable = "CALLSIFT_SESSION";

/// A recorder that an agent starts is run with this argument. It finds its listening socket on this
/// descriptor, and the ticket in its environment.
inline constexpr const char* kServeCommand = "serve-preloaded";
inline constexpr int kListenerDescriptor = 3;

/// Any user can list a socket's name and connect to it, so agents prove themselves by the secret.
/// Any user can take the name once the recorder has gone, so agents check the recorder's user.
struct Ticket {
  std::uint64_t socket_name;
  std::array<std::uint64_t, 2> secret;
  std::uint64_t recorder_user;
};

using TicketText = std::array<char, 2 * sizeof(Ticket) + 1>;

/// Needs no allocation, and is safe in a fork child, like all in this folder.
TicketText to_text(const Ticket& ticket);
bool parse_ticket(const char* text, Ticket& ticket);

/// Makes a new ticket and returns the non-blocking socket that listens on it, or -1 and `errno`.
int open_listener(Ticket& ticket);

/// Returns the length of the address, which is in the abstract namespace and leaves no file behind.
socklen_t socket_address(const Ticket& ticket, sockaddr_un& address);

struct Request {
  enum class Kind : std::uint32_t {
    join,    // answered with a Reply, and the shared memory's descriptor
    finish,  // the preloaded program is exiting: answered once the files are written
    start,   // from `callsift control`, which is trusted for its user and needs no secret
    stop,
    leave,    // the process goes on without us: answered once its clocks have stopped
    decline,  // in place of `join`: the program's glibc is too old
  };

  std::uint32_t version = kVersion;
  Kind kind = Kind::join;
  std::array<std::uint64_t, 2> secret{};
  std::uint64_t tree_cpu_ns = 0;  // of the process and the children it has waited for
  std::uint32_t own_pid = 0;      // as it sees it, which differs inside a PID namespace
  std::uint32_t is_forked = 0;
};

/// Where a thread can be sent the signal of its CPU timer without cutting a system call short.
enum class Ticks : std::uint8_t { everywhere, in_user_code, nowhere };

struct Sampling {
  std::uint64_t kept_period_ns = 0;  // keep one sample in this much CPU time; 0 keeps them all
  std::uint64_t perf_period_ns = 0;  // 0 without the perf clock
  std::uint64_t perf_signal_ns = 0;  // what the kernel takes to deliver its signal
  std::uint64_t kernel_tick_ns = 0;
  std::uint32_t perf_pages = 0;  // that one process may map for perf clocks
  std::uint32_t tick_signal = 0;
  std::uint32_t slot_count = 0;
  PerfSignal perf_signal = PerfSignal::sigtrap;
  Ticks ticks = Ticks::everywhere;
  bool ticks_may_stand_in = true;  // for the perf clock, as they too deliver the rate
  bool counts_switches = true;     // the kernel does
  bool stacks = true;
  bool switches = false;
  bool sharing = false;
};

struct Reply {
  Sampling sampling;
  std::uint32_t recorder_pid = 0;
  bool libunwind_follows = false;    // with a second Reply, so that two free descriptors suffice
  bool awaits_exit = false;          // this process is to ask for the files to be finished
  std::array<char, 1024> preload{};  // how LD_PRELOAD should name the agent for later programs
  std::array<char, 1024> message{};  // for the program's standard error, under a bare preload
};

}  // namespace callsift::protocol
