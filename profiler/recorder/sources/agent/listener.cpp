#include "profiler/recorder/sources/agent/listener.hpp"

#include <sys/stat.h>

#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/sources/agent/agent_memory.hpp"
#include "profiler/recorder/sources/installed_files.hpp"

namespace callsift {
namespace {

// Anyone can connect and say nothing. That must not use up our descriptors.
constexpr std::size_t kMaxSilent = 256;

}  // namespace

void Client::answer(const protocol::Reply& reply, int descriptor) const {
  iovec content{const_cast<protocol::Reply*>(&reply), sizeof reply};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &content, .msg_iovlen = 1};
  if (descriptor >= 0) protocol::attach_descriptor(message, control, descriptor);
  sendmsg(connection.get(), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void Client::tell(std::string_view text) const {
  protocol::Reply reply;
  put(reply.message, text);
  answer(reply);
}

Process Client::describe() const {
  const bool shares_our_numbers = std::cmp_equal(request.own_pid, pid);
  const std::uint32_t parent_pid = shares_our_numbers && request.parent_pid != 0
                                       ? request.parent_pid
                                       : describe_process(pid).process.parent_pid;
  return named_process(pid, parent_pid, text_in(request.name), command);
}

bool Client::has_hung_up() const {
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

Listener Listener::inherited() {
  protocol::Ticket ticket{};
  if (!parse_ticket(std::getenv(protocol::kSessionVariable), ticket)) {
    throw std::runtime_error("only libcallsift.so runs this command. Use `callsift record`.");
  }
  return {Descriptor(protocol::kListenerDescriptor), ticket};
}

void Listener::listen_in_folders() {
  for (const std::string_view place : protocol::kSocketPlaces) {
    if (place == protocol::kAbstractPlace) continue;
    Descriptor socket(protocol::listen_at(ticket_, place));
    if (!socket) continue;
    sockaddr_un address{};
    socket_address(ticket_, place, address);
    // A child may have become another user. As with the abstract name, the secret is the guard.
    chmod(address.sun_path, 0666);
    files_.emplace_back(std::move(socket), address.sun_path);
  }
}

void Listener::add_descriptors(std::vector<pollfd>& watched) const {
  watched.push_back({socket_.get(), POLLIN});
  watched.push_back({from_afar_.get(), POLLIN});
  for (const auto& [file, path] : files_) watched.push_back({file.get(), POLLIN});
  for (const Descriptor& connection : silent_) watched.push_back({connection.get(), POLLIN});
}

void Listener::close() {
  socket_ = {};
  from_afar_ = {};
  for (const auto& [file, path] : std::exchange(files_, {})) unlink(path.c_str());
  silent_.clear();
}

bool Listener::may_ask(const Client& client, uid_t user) const {
  using Kind = protocol::Request::Kind;
  if (client.request.version != protocol::kVersion) return false;
  if (client.request.kind == Kind::start || client.request.kind == Kind::stop) {
    return user == 0 || user == geteuid();
  }
  return client.request.secret == ticket_.secret;
}

// A process that has left our network namespace may have called from inside it before.
Descriptor Listener::accept_next() {
  const auto accept_at = [](int socket) {
    return Descriptor(accept4(socket, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  };
  if (Descriptor near = accept_at(socket_.get())) return near;
  if (from_afar_) return std::exchange(from_afar_, {});
  for (const auto& [file, path] : files_) {
    if (from_afar_ = accept_at(file.get()); from_afar_) return accept_next();
  }
  return {};
}

// Takes `connection` away unless it is still silent.
std::optional<Client> Listener::hear(Descriptor& connection) {
  Client client;
  std::array<iovec, 2> content{
      {{&client.request, sizeof client.request}, {command_.data(), command_.size()}}};
  // With no room for a second descriptor, not even in its padding.
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> control{};
  msghdr message{.msg_iov = content.data(),
                 .msg_iovlen = content.size(),
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t size = recvmsg(connection.get(), &message, MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  client.connection = std::exchange(connection, {});
  if (size >= 0) client.memory = Descriptor(protocol::attached_descriptor(message));
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  if (std::cmp_less(size, sizeof client.request) ||
      getsockopt(client.connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
      !may_ask(client, peer.uid)) {
    return std::nullopt;
  }
  client.command.assign(command_.data(), size - sizeof client.request);
  client.lost_memory = (message.msg_flags & MSG_CTRUNC) != 0;
  constexpr int kPeerPidfd = 77;  // Linux 6.5
  int pidfd = -1;
  socklen_t pidfd_size = sizeof pidfd;
  getsockopt(client.connection.get(), SOL_SOCKET, kPeerPidfd, &pidfd, &pidfd_size);
  client.process = Descriptor(pidfd);
  // gVisor answers with our own.
  client.pid = peer.pid != getpid() ? peer.pid : static_cast<pid_t>(client.request.own_pid);
  return client;
}

std::optional<Client> Listener::take_client() {
  for (std::size_t strangers = 0; strangers < kMaxSilent; ++strangers) {
    // Whoever has connected again has by then spoken on the earlier connection.
    Descriptor accepted = accept_next();
    const bool is_last = !accepted;
    if (accepted) silent_.push_back(std::move(accepted));
    std::optional<Client> client;
    for (Descriptor& connection : silent_) {
      if (client = hear(connection); client) break;
    }
    std::erase_if(silent_, [](const Descriptor& connection) { return !connection; });
    if (silent_.size() > kMaxSilent) silent_.pop_front();
    if (client || is_last) return client;
  }
  return std::nullopt;
}

}  // namespace callsift
