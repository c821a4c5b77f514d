#include "profiler/recorder/listener.hpp"

#include <cstring>

#include "profiler/recorder/unsupported_system.hpp"

namespace callsift {
namespace {

// Anyone can connect and say nothing. That must not use up our descriptors.
constexpr std::size_t kMaxSilent = 256;

}  // namespace

void Caller::answer(const protocol::Reply& reply, int descriptor) const {
  iovec content{const_cast<protocol::Reply*>(&reply), sizeof reply};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &content, .msg_iovlen = 1};
  if (descriptor >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* passed = CMSG_FIRSTHDR(&message);
    *passed = {
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(passed), &descriptor, sizeof descriptor);
  }
  sendmsg(connection.get(), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

Listener::Listener() : socket_(protocol::open_listener(ticket_)) {
  if (socket_) return;
  throw UnsupportedSystem("no local socket can be opened (" +
                          std::generic_category().message(errno) + ").");
}

Listener::Listener(Descriptor socket, const protocol::Ticket& ticket)
    : ticket_(ticket), socket_(std::move(socket)) {}

void Listener::add_descriptors(std::vector<pollfd>& watched) const {
  watched.push_back({socket_.get(), POLLIN});
  for (const Descriptor& connection : silent_) watched.push_back({connection.get(), POLLIN});
}

void Listener::close() {
  socket_ = {};
  silent_.clear();
}

bool Listener::may_ask(const Caller& caller, uid_t user) const {
  using Kind = protocol::Request::Kind;
  if (caller.request.version != protocol::kVersion) return false;
  if (caller.request.kind == Kind::start || caller.request.kind == Kind::stop) {
    return user == 0 || user == geteuid();
  }
  return caller.request.secret == ticket_.secret;
}

std::vector<Caller> Listener::take_callers() {
  for (std::size_t taken = 0; taken < kMaxSilent; ++taken) {
    Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!connection) break;
    silent_.push_back(std::move(connection));
  }
  std::vector<Caller> callers;
  for (Descriptor& connection : std::exchange(silent_, {})) {
    Caller caller;
    const ssize_t size = recv(connection.get(), &caller.request, sizeof caller.request, 0);
    if (size < 0 && errno == EAGAIN) {
      silent_.push_back(std::move(connection));
      continue;
    }
    ucred peer{};
    socklen_t peer_size = sizeof peer;
    if (size == sizeof caller.request &&
        getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
        may_ask(caller, peer.uid)) {
      caller.connection = std::move(connection);
      // gVisor answers with our own.
      caller.pid = peer.pid != getpid() ? peer.pid : static_cast<pid_t>(caller.request.own_pid);
      callers.push_back(std::move(caller));
    }
  }
  if (silent_.size() > kMaxSilent) silent_.erase(silent_.begin(), silent_.end() - kMaxSilent);
  return callers;
}

}  // namespace callsift
