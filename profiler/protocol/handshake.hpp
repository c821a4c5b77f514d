// How an agent finds its recorder, and what the two say to each other over a socket that the agent
// holds only for a moment.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "profiler/protocol/perf_clock.hpp"
#include "profiler/protocol/records.hpp"

namespace callsift::protocol {

/// Agent and recorder must come from one build. This changes with any layout in this folder.
inline constexpr std::uint32_t kVersion = 8;

/// Holds a Ticket, and as a rule Terms.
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

/// The socket's first name is in the abstract namespace, and leaves no file behind. That cannot be
/// seen from another network namespace, so the recorder also listens in these folders, of which
/// most sandboxes leave one in view.
inline constexpr std::string_view kAbstractPlace{"\0", 1};
inline constexpr std::array<std::string_view, 4> kSocketPlaces{kAbstractPlace, "/tmp/", "/dev/shm/",
                                                               "/var/tmp/"};
inline constexpr std::size_t kSocketNameDigits = 16;

/// Returns the length of the address.
socklen_t socket_address(const Ticket& ticket, std::string_view place, sockaddr_un& address);

/// Returns a non-blocking socket, or -1 and `errno`.
int listen_at(const Ticket& ticket, std::string_view place);

void attach_descriptor(msghdr& message, std::span<char> room, int descriptor);
/// -1 if there is none.
int attached_descriptor(const msghdr& message);

inline constexpr std::size_t kLongestCommand = 65'536;

/// A `join` is followed by the program's arguments, and may bring the shared memory's descriptor.
struct Request {
  enum class Kind : std::uint32_t {
    join,    // if it `waits`, answered with a Reply, and with memory if it brought none
    finish,  // a preloaded program is exiting: answered once the files are written
    start,   // from `callsift control`, which is trusted for its user and needs no secret
    stop,
    leave,     // the process goes on without us
    decline,   // in place of `join`: the program's glibc is too old
    stand_in,  // before a program that we cannot enter: answered if it will be sampled
  };

  std::uint32_t version = kVersion;
  Kind kind = Kind::join;
  std::array<std::uint64_t, 2> secret{};
  std::uint64_t tree_cpu_ns = 0;  // of the process and the children it has waited for
  std::uint32_t own_pid = 0;      // as it sees it, which differs inside a PID namespace
  std::uint32_t own_tid = 0;
  std::uint32_t parent_pid = 0;
  std::uint8_t is_forked = 0;
  std::uint8_t waits = 0;
  std::uint8_t needs_libunwind = 0;
  std::array<char, 16> name{};
  ThreadCounts counts{};
  std::uint64_t runnable_ns = 0;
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
  bool may_ask_more = true;  // of sockets and parents: no filter of its own could kill it for that
};

/// All that an ordinary process needs in order to join without waiting for an answer.
struct Terms {
  std::uint32_t version = 0;  // 0 while they are not known
  std::uint32_t recorder_pid = 0;
  std::uint32_t awaited_pid = 0;      // this process is to ask for the files to be finished
  std::uint32_t asks_first = 0;       // it may not be wanted, or not yet
  std::uint64_t seccomp_filters = 0;  // that the recorder is under too
  std::uint64_t libunwind_identity = 0;
  std::int64_t session_table = -1;  // the recorder's descriptor for it
  Sampling sampling;
  std::array<char, 1024> preload{};  // how LD_PRELOAD should name the agent for later programs
  std::array<char, 512> libunwind{};
};

struct Reply {
  Terms terms;
  Sampling sampling;                 // for this process
  bool libunwind_follows = false;    // with a second Reply, so that two free descriptors suffice
  std::array<char, 1024> message{};  // for the program's standard error, under a bare preload
};

}  // namespace callsift::protocol
