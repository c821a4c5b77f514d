#include "profiler/agent/joining/recorder_link.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "profiler/agent/proc_status.hpp"
#include "profiler/agent/program_arguments.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/resource_use.hpp"
#include "profiler/agent/threads/thread_life.hpp"
#include "profiler/protocol/session_text.hpp"
#include "profiler/protocol/shared_file.hpp"
#include "unwinder/x86_64/decoder.hpp"

namespace callsift::agent {
namespace {

using namespace std::chrono_literals;
using protocol::kPageSize;
using protocol::Request;

// For an answer that we can do without, and for one that we cannot.
constexpr auto kShortPatience = 100ms;
constexpr auto kJoinPatience = 750ms;
// A recorder that is only starting may have to be read from a busy file server.
constexpr auto kFirstJoinPatience = 30s;
constexpr auto kFinishPatience = 60s;

// The first page of the shared file that no slot has yet.
constinit void* rest_of_file = nullptr;
constinit std::uint32_t slots_mapped = 0;

std::uint64_t tree_cpu_ns() {
  std::uint64_t total = 0;
  for (const int who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    const rusage usage = usage_of(who);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
      total += to_ns({time.tv_sec, time.tv_usec * 1000});
    }
  }
  return total;
}

// Keeps the last page of a new mapping as the way to the rest of the file.
void* take_front(void* mapping, std::size_t size) {
  if (mapping == MAP_FAILED) return nullptr;
  rest_of_file = static_cast<std::byte*>(mapping) + size;
  return mapping;
}

protocol::Header* map_header(int memory) {
  constexpr std::size_t kSize = protocol::kHeaderSize + kPageSize;
  void* header = take_front(mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0),
                            protocol::kHeaderSize);
  system_call(SYS_close, memory);
  slots_mapped = 0;
  if (header != nullptr) {
    // A child that cannot tell it is one would fault on its slot.
    if (process.forks_wipe_shared) system_call(SYS_madvise, rest_of_file, kPageSize, MADV_DONTFORK);
    system_call(SYS_madvise, header, kSize, MADV_DONTDUMP);
  }
  return static_cast<protocol::Header*>(header);
}

void take_libunwind(int file) {
  process.can_unwind = file >= 0 && unwinder::attach_libunwind(file);
  system_call(SYS_close, file);
}

// Under another root folder, the path may name another file, or none.
bool take_libunwind_by_path(const protocol::Terms& terms) {
  const auto file = static_cast<int>(
      system_call(SYS_openat, AT_FDCWD, terms.libunwind.data(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file < 0) return false;
  if (protocol::identity_of_file(file) != terms.libunwind_identity) {
    system_call(SYS_close, file);
    return false;
  }
  take_libunwind(file);
  return true;
}

// The terms do not suit a process under a debugger. A filter that the recorder is not under may
// kill us for making memory, and so would a limit on the size of files.
bool can_join_unaided(const protocol::Terms& terms, const std::optional<ProcStatus>& status) {
  return terms.version != 0 && status && !status->is_traced &&
         status->seccomp_filters <= terms.seccomp_filters &&
         soft_limit(RLIMIT_FSIZE) >= protocol::file_size(protocol::kMaxSlots);
}

// /proc is dear, and a fork child has its parent's clocks whether or not it is traced.
std::optional<ProcStatus> proc_status(bool is_forked) {
  if (is_forked && system_call(SYS_prctl, PR_GET_SECCOMP) == 0) return ProcStatus{};
  return read_proc_status();
}

// They say that the recorder has stalled, where /proc does not. A filter may kill for their calls.
bool should_use_marks(const protocol::Terms& terms, const std::optional<ProcStatus>& status,
                      bool waits_long) {
  const bool has_own_filter = status ? status->seccomp_filters > terms.seccomp_filters
                                     : system_call(SYS_prctl, PR_GET_SECCOMP) != 0;
  const char state = state_of_recorder(terms.recorder_pid);
  return !has_own_filter && (state == '\0' || (waits_long && state != 'T'));
}

Request introduction(const protocol::Terms& terms) {
  Request request{.is_forked = rest_of_file != nullptr, .counts = read_thread_counts()};
  system_call(SYS_prctl, PR_GET_NAME, request.name.data());
  if (terms.sampling.switches) request.runnable_ns = read_time_runnable();
  return request;
}

// Apart, so that a join that needs no answer needs no room for one on the stack.
[[gnu::noinline]] void take_answer(const Connection& connection, protocol::Terms& terms,
                                   std::chrono::milliseconds patience, bool uses_marks,
                                   Joined& joined) {
  protocol::Reply reply;
  int descriptor = -1;
  const bool is_stalled = uses_marks && connection.is_marked_as_stalled(patience);
  if (!connection.receive(reply, descriptor, terms.recorder_pid, is_stalled ? 0ms : patience)) {
    if (uses_marks && !is_stalled) connection.mark_as_stalled(patience);
    return;
  }
  if (terms.version == 0) terms = reply.terms;
  joined.sampling = reply.sampling;
  if (descriptor >= 0) joined.header = map_header(descriptor);
  if (joined.header == nullptr) joined.failure = protocol::Trouble::child_out_of_reach;
  if (!reply.libunwind_follows) return;
  connection.receive(reply, descriptor, terms.recorder_pid, patience);
  take_libunwind(descriptor);
}

}  // namespace

Joined join_recorder(const protocol::Ticket& ticket, protocol::Terms& terms, bool is_starting) {
  const Connection connection(ticket, terms.recorder_pid);
  if (connection.is_out_of_reach()) return {};
  Joined joined{.failure = protocol::Trouble::child_unheard, .sampling = terms.sampling};
  if (!connection) return joined;

  Request request = introduction(terms);
  request.needs_libunwind = !request.is_forked && (terms.version == 0 || terms.sampling.stacks) &&
                            !take_libunwind_by_path(terms);
  int memory = -1;
  const std::optional<ProcStatus> status = proc_status(request.is_forked != 0);
  if (can_join_unaided(terms, status)) {
    memory = make_shared_file(ticket, protocol::kMaxSlots);
    request.parent_pid = static_cast<std::uint32_t>(system_call(SYS_getppid));
  }
  const bool needs_answer = memory < 0 || request.needs_libunwind;
  // The program itself lets the recorder put its files in place.
  request.waits = needs_answer || terms.asks_first || request.parent_pid == terms.recorder_pid;
  if (!connection.send(request, program_arguments(), memory)) {
    system_call(SYS_close, memory);
    return joined;
  }
  if (memory >= 0) {
    joined.header = map_header(memory);
    joined.failure = protocol::Trouble::child_out_of_reach;
  }
  if (request.waits) {
    const auto patience = needs_answer ? kJoinPatience : kShortPatience;
    const bool uses_marks = !is_starting && should_use_marks(terms, status, needs_answer);
    take_answer(connection, terms, is_starting ? kFirstJoinPatience : patience, uses_marks, joined);
  }
  return joined;
}

void await_files(const protocol::Ticket& ticket, const protocol::Terms& terms) {
  const Connection connection(ticket);
  protocol::Reply reply;
  int none = -1;
  if (connection.send({.kind = Request::Kind::finish, .tree_cpu_ns = tree_cpu_ns()})) {
    connection.receive(reply, none, terms.recorder_pid, kFinishPatience);
  }
}

bool ask_for_stand_in(const protocol::Ticket& ticket, const protocol::Terms& terms) {
  const Connection connection(ticket, terms.recorder_pid);
  const auto tid = static_cast<std::uint32_t>(system_call(SYS_gettid));
  if (!connection.send({.kind = Request::Kind::stand_in, .own_tid = tid})) return false;
  const bool uses_marks = should_use_marks(terms, proc_status(true), true);
  const bool is_stalled = uses_marks && connection.is_marked_as_stalled(kJoinPatience);
  const Connection::Answer answer =
      connection.await_answer(terms.recorder_pid, is_stalled ? 0ms : kJoinPatience);
  if (answer == Connection::Answer::none && uses_marks && !is_stalled)
    connection.mark_as_stalled(kJoinPatience);
  return answer == Connection::Answer::given;
}

void tell_recorder(const protocol::Ticket& ticket, Request::Kind kind) {
  Request request{.kind = kind};
  system_call(SYS_prctl, PR_GET_NAME, request.name.data());
  const Connection connection(ticket);
  // The recorder may give the program clocks from outside.
  if (connection.send(request) && kind == Request::Kind::decline)
    connection.await_answer(0, kShortPatience);
}

protocol::Slot* map_next_slot() {
  if (slots_mapped == process.sampling.slot_count) return nullptr;
  // Growing a mapping needs no descriptor, and the address space grows only with the threads.
  void* slot =
      take_front(mremap(rest_of_file, kPageSize, protocol::kSlotSize + kPageSize, MREMAP_MAYMOVE),
                 protocol::kSlotSize);
  if (slot != nullptr) shared_header()->slots_used.store(++slots_mapped, std::memory_order_release);
  return static_cast<protocol::Slot*>(slot);
}

}  // namespace callsift::agent
