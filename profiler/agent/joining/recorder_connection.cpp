#include "profiler/agent/joining/recorder_connection.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "profiler/agent/proc_status.hpp"
#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {
namespace {

using Control = std::array<char, CMSG_SPACE(sizeof(int))>;

void set_timeout(long socket, int option, timeval timeout) {
  system_call(SYS_setsockopt, socket, SOL_SOCKET, option, &timeout, sizeof timeout);
}

std::chrono::nanoseconds now() {
  timespec time{};
  system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
  return std::chrono::nanoseconds(to_ns(time));
}

// A burst of processes can outrun a recorder that is in good health. It may have emptied the queue
// and gone to sleep just now, hence one try after each look.
long await_room(long socket, const sockaddr_un& address, socklen_t length,
                std::uint32_t recorder_pid) {
  constexpr int kMostTries = 25;
  constexpr timeval kEachTry{.tv_usec = 20'000};
  long result = -EAGAIN;
  bool is_at_work = true;
  set_timeout(socket, SO_SNDTIMEO, kEachTry);
  for (int tries = 0; is_at_work && tries < kMostTries && result == -EAGAIN; ++tries) {
    is_at_work = state_of_recorder(recorder_pid) == 'R';
    system_call(SYS_fcntl, socket, F_SETFL, is_at_work ? 0 : O_NONBLOCK);
    result = system_call(SYS_connect, socket, &address, length);
    if (result == -EINTR) result = -EAGAIN;
  }
  system_call(SYS_fcntl, socket, F_SETFL, O_NONBLOCK);
  return result;
}

// A mark is a socket with a name that strangers cannot foresee. Returns one that `call` has bound
// or connected to that name, or -1.
long open_mark(long call, protocol::Ticket ticket, std::chrono::milliseconds patience) {
  ticket.socket_name += static_cast<std::uint32_t>(ticket.secret[0]) + patience.count();
  sockaddr_un address;
  const socklen_t length = socket_address(ticket, protocol::kAbstractPlace, address);
  const long mark = system_call(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (mark < 0) return -1;
  if (system_call(call, mark, &address, length) == 0) return mark;
  system_call(SYS_close, mark);
  return -1;
}

}  // namespace

Connection::Connection(const protocol::Ticket& ticket, std::uint32_t recorder_pid)
    : ticket_(ticket),
      socket_(system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  if (socket_ < 0) return;
  long result = -1;
  for (const std::string_view place : protocol::kSocketPlaces) {
    sockaddr_un address;
    const socklen_t length = socket_address(ticket, place, address);
    result = system_call(SYS_connect, socket_, &address, length);
    if (result == -EAGAIN) result = await_room(socket_, address, length, recorder_pid);
    if (result == 0 || result == -EAGAIN) break;
  }
  found_queue_full_ = result == -EAGAIN;
  ucred peer{};
  socklen_t size = sizeof peer;
  is_open_ = result == 0 &&
             system_call(SYS_getsockopt, socket_, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
             (peer.uid == ticket.recorder_user || peer.uid == system_call(SYS_geteuid));
}

Connection::~Connection() {
  if (socket_ >= 0) system_call(SYS_close, socket_);
}

bool Connection::send(protocol::Request request, std::string_view command, int descriptor) const {
  request.secret = ticket_.secret;
  request.own_pid = static_cast<std::uint32_t>(system_call(SYS_getpid));
  std::array<iovec, 2> content{
      {{&request, sizeof request}, {const_cast<char*>(command.data()), command.size()}}};
  msghdr message{.msg_iov = content.data(), .msg_iovlen = content.size()};
  alignas(cmsghdr) Control control{};
  if (descriptor >= 0) protocol::attach_descriptor(message, control, descriptor);
  return is_open_ && system_call(SYS_sendmsg, socket_, &message, MSG_NOSIGNAL) > 0;
}

long Connection::receive(msghdr& message, std::uint32_t recorder_pid,
                         std::chrono::milliseconds patience) const {
  system_call(SYS_fcntl, socket_, F_SETFL, 0);
  set_timeout(socket_, SO_RCVTIMEO, {.tv_usec = 20'000});
  const std::chrono::nanoseconds deadline = now() + patience;
  long size = -EAGAIN;
  for (bool is_last = false; !is_last && (size == -EAGAIN || size == -EINTR);) {
    is_last = now() >= deadline || state_of_recorder(recorder_pid) == 'T';
    size = system_call(SYS_recvmsg, socket_, &message,
                       MSG_CMSG_CLOEXEC | (is_last ? MSG_DONTWAIT : 0));
  }
  return size;
}

Connection::Answer Connection::await_answer(std::uint32_t recorder_pid,
                                            std::chrono::milliseconds patience) const {
  char first = 0;
  iovec content{&first, 1};
  msghdr message{.msg_iov = &content, .msg_iovlen = 1};
  const long size = receive(message, recorder_pid, patience);
  return size > 0 ? Answer::given : size == 0 ? Answer::refused : Answer::none;
}

bool Connection::receive(protocol::Reply& reply, int& descriptor, std::uint32_t recorder_pid,
                         std::chrono::milliseconds patience) const {
  iovec content{&reply, sizeof reply};
  alignas(cmsghdr) Control control{};
  msghdr message{.msg_iov = &content,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const long size = receive(message, recorder_pid, patience);
  descriptor = -1;
  if (size != sizeof reply) return false;
  descriptor = protocol::attached_descriptor(message);
  reply.message.back() = reply.terms.preload.back() = reply.terms.libunwind.back() = '\0';
  say(reply.message.data());
  return true;
}

// The mark lives on in the recorder's queue. It reads one message, and so drops this one.
void Connection::mark_as_stalled(std::chrono::milliseconds patience) const {
  const long mark = open_mark(SYS_bind, ticket_, patience);
  if (mark < 0) return;
  send({}, {}, static_cast<int>(mark));
  system_call(SYS_close, mark);
}

bool Connection::is_marked_as_stalled(std::chrono::milliseconds patience) const {
  const long mark = open_mark(SYS_connect, ticket_, patience);
  if (mark >= 0) system_call(SYS_close, mark);
  return mark >= 0;
}

void say(std::string_view text) {
  if (!text.empty()) system_call(SYS_write, STDERR_FILENO, text.data(), text.size());
}

}  // namespace callsift::agent
