#include "profiler/agent/recorder_link.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "profiler/agent/signal/process_state.hpp"
#include "unwinder/x86_64/decoder.hpp"

namespace callsift::agent {
namespace {

using protocol::kPageSize;

constexpr timeval kJoinPatience{.tv_sec = 5};
// A recorder that is only starting may have to be read from a busy file server.
constexpr timeval kFirstJoinPatience{.tv_sec = 30};
constexpr timeval kFinishPatience{.tv_sec = 60};

// The first page of the shared file that no slot has yet.
constinit void* rest_of_file = nullptr;
constinit std::uint32_t slots_mapped = 0;

std::uint64_t tree_cpu_ns() {
  std::uint64_t total = 0;
  for (const int who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    system_call(SYS_getrusage, who, &usage);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
      total += to_ns({time.tv_sec, time.tv_usec * 1000});
    }
  }
  return total;
}

class Connection {
 public:
  Connection() : socket_(system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    if (socket_ >= 0) system_call(SYS_close, socket_);
  }

  bool ask(const protocol::Ticket& ticket, protocol::Request request, timeval patience) const {
    const auto socket = static_cast<int>(socket_);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    sockaddr_un address;
    const socklen_t length = socket_address(ticket, address);
    ucred peer{};
    socklen_t peer_size = sizeof peer;
    if (system_call(SYS_connect, socket, &address, length) != 0 ||
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
        (peer.uid != ticket.recorder_user && peer.uid != geteuid())) {
      return false;
    }
    request.secret = ticket.secret;
    request.tree_cpu_ns = tree_cpu_ns();
    request.own_pid = static_cast<std::uint32_t>(system_call(SYS_getpid));
    iovec content{&request, sizeof request};
    const msghdr message{.msg_iov = &content, .msg_iovlen = 1};
    return system_call(SYS_sendmsg, socket, &message, MSG_NOSIGNAL) == sizeof request;
  }

  /// Passes on what the recorder has to say. Returns the descriptor that came along, or -1.
  int receive(protocol::Reply& reply) const {
    iovec content{&reply, sizeof reply};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_iov = &content,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    long size = -EINTR;
    for (int tries = 0; size == -EINTR && tries < 1000; ++tries) {
      size = system_call(SYS_recvmsg, socket_, &message, MSG_CMSG_CLOEXEC);
    }
    if (size != sizeof reply) return -1;
    reply.message.back() = reply.preload.back() = '\0';
    say(reply.message.data());
    int descriptor = -1;
    if (const cmsghdr* passed = CMSG_FIRSTHDR(&message)) {
      std::memcpy(&descriptor, CMSG_DATA(passed), sizeof descriptor);
    }
    return descriptor;
  }

 private:
  long socket_;
};

// Keeps the last page of a new mapping as the way to the rest of the file.
void* take_front(void* mapping, std::size_t size) {
  if (mapping == MAP_FAILED) return nullptr;
  rest_of_file = static_cast<std::byte*>(mapping) + size;
  return mapping;
}

void take_libunwind(const Connection& connection) {
  protocol::Reply empty;
  const int file = connection.receive(empty);
  process.can_unwind = file >= 0 && unwinder::attach_libunwind(file);
  system_call(SYS_close, file);
}

}  // namespace

protocol::Header* join_recorder(const protocol::Ticket& ticket, protocol::Reply& reply,
                                bool is_starting) {
  const Connection connection;
  const bool is_forked = rest_of_file != nullptr;
  if (!connection.ask(ticket, {.is_forked = is_forked},
                      is_starting ? kFirstJoinPatience : kJoinPatience)) {
    return nullptr;
  }
  const int memory = connection.receive(reply);
  if (memory < 0) return nullptr;
  constexpr std::size_t kSize = protocol::kHeaderSize + kPageSize;
  void* header = take_front(mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0),
                            protocol::kHeaderSize);
  system_call(SYS_close, memory);
  slots_mapped = 0;
  if (header != nullptr) {
    // A child that cannot tell it is one would fault on its slot.
    if (process.forks_wipe_shared) madvise(rest_of_file, kPageSize, MADV_DONTFORK);
    madvise(header, kSize, MADV_DONTDUMP);
  }
  if (reply.libunwind_follows) take_libunwind(connection);
  return static_cast<protocol::Header*>(header);
}

void await_files(const protocol::Ticket& ticket) {
  const Connection connection;
  protocol::Reply reply;
  if (connection.ask(ticket, {.kind = protocol::Request::Kind::finish}, kFinishPatience)) {
    connection.receive(reply);
  }
}

void tell_recorder(const protocol::Ticket& ticket, protocol::Request::Kind kind) {
  const Connection connection;
  protocol::Reply reply;
  if (connection.ask(ticket, {.kind = kind}, kJoinPatience)) {
    connection.receive(reply);
  }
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

void say(std::string_view text) {
  if (!text.empty()) system_call(SYS_write, STDERR_FILENO, text.data(), text.size());
}

}  // namespace callsift::agent
