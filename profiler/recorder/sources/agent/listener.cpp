#include "profiler/recorder/sources/agent/listener.hpp"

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
  if (descriptor >= 0) protocol::attach_descriptor(message, control, descriptor);
  sendmsg(connection.get(), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool Caller::has_hung_up() const {
  pollfd line{connection.get(), 0};
  return poll(&line, 1, 0) > 0;
}

Listener::Listener() : socket_(protocol::open_listener(ticket_)) {
  if (!socket_) {
    throw UnsupportedSystem("no local socket can be opened (" +
                            std::generic_category().message(errno) + ").");
  }
  listen_in_folders();
}

Listener::Listener(Descriptor socket, const protocol::Ticket& ticket)
    : ticket_(ticket), socket_(std::move(socket)) {
  listen_in_folders();
}

void Listener::listen_in_folders() {
  for (const std::string_view place : protocol::kSocketPlaces) {
    if (place != protocol::kAbstractPlace) files_.emplace_back(ticket_, place);
  }
}

void Listener::add_descriptors(std::vector<pollfd>& watched) const {
  watched.push_back({socket_.get(), POLLIN});
  watched.push_back({from_afar_.get(), POLLIN});
  for (const SocketFile& file : files_) watched.push_back({file.descriptor(), POLLIN});
  for (const Descriptor& connection : silent_) watched.push_back({connection.get(), POLLIN});
}

void Listener::close() {
  socket_ = {};
  from_afar_ = {};
  files_.clear();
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

// A process that has left our network namespace may have called from inside it before.
Descriptor Listener::accept_next() {
  const auto accept_at = [](int socket) {
    return Descriptor(accept4(socket, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  };
  if (Descriptor near = accept_at(socket_.get())) return near;
  if (from_afar_) return std::exchange(from_afar_, {});
  for (const SocketFile& file : files_) {
    if (from_afar_ = accept_at(file.descriptor()); from_afar_) return accept_next();
  }
  return {};
}

// Takes `connection` away unless it is still silent.
std::optional<Caller> Listener::hear(Descriptor& connection) {
  Caller caller;
  std::array<iovec, 2> content{
      {{&caller.request, sizeof caller.request}, {command_.data(), command_.size()}}};
  // With no room for a second descriptor, not even in its padding.
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> control{};
  msghdr message{.msg_iov = content.data(),
                 .msg_iovlen = content.size(),
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t size = recvmsg(connection.get(), &message, MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  caller.connection = std::exchange(connection, {});
  if (size >= 0) caller.memory = Descriptor(protocol::attached_descriptor(message));
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  if (std::cmp_less(size, sizeof caller.request) ||
      getsockopt(caller.connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
      !may_ask(caller, peer.uid)) {
    return std::nullopt;
  }
  caller.command.assign(command_.data(), size - sizeof caller.request);
  caller.lost_memory = (message.msg_flags & MSG_CTRUNC) != 0;
  constexpr int kPeerPidfd = 77;  // Linux 6.5
  int pidfd = -1;
  socklen_t pidfd_size = sizeof pidfd;
  getsockopt(caller.connection.get(), SOL_SOCKET, kPeerPidfd, &pidfd, &pidfd_size);
  caller.process = Descriptor(pidfd);
  // gVisor answers with our own.
  caller.pid = peer.pid != getpid() ? peer.pid : static_cast<pid_t>(caller.request.own_pid);
  return caller;
}

std::optional<Caller> Listener::take_caller() {
  for (std::size_t strangers = 0; strangers < kMaxSilent; ++strangers) {
    // Whoever has connected again has by then spoken on the earlier connection.
    Descriptor accepted = accept_next();
    const bool is_last = !accepted;
    if (accepted) silent_.push_back(std::move(accepted));
    std::optional<Caller> caller;
    for (Descriptor& connection : silent_) {
      if (caller = hear(connection); caller) break;
    }
    std::erase_if(silent_, [](const Descriptor& connection) { return !connection; });
    if (silent_.size() > kMaxSilent) silent_.pop_front();
    if (caller || is_last) return caller;
  }
  return std::nullopt;
}

}  // namespace callsift
