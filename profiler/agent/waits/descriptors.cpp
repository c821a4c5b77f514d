#include "profiler/agent/waits/descriptors.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <charconv>
#include <cstring>

#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/waits/watched_call.hpp"

namespace callsift::agent {
namespace {

using protocol::Cause;
using protocol::Channel;
using protocol::Channels;

// Naming takes about 3 us, so it costs a program that does nothing but open files 1.5% of a CPU.
constexpr std::uint64_t kNsForEachName = 200'000;
constexpr std::uint64_t kNamesAtOnce = 2048;
constexpr std::uint32_t kKeptForThoseThatMatter = Channels::kMost / 4;

constinit std::atomic<std::uint64_t> names_paid_until_ns{0};
constinit std::atomic<unsigned> descriptors_used{0};

bool can_afford_name() {
  const std::uint64_t now = now_ns();
  const std::uint64_t paid_until = std::max(names_paid_until_ns.load(), now);
  if (paid_until > now + kNamesAtOnce * kNsForEachName) return false;
  names_paid_until_ns = paid_until + kNsForEachName;
  return true;
}

std::uint16_t channel_named(Channel::Form form, std::span<const char> name, bool matters) {
  Channels& channels = shared_header()->channels;
  const std::uint64_t hash = hash_of(name) + static_cast<std::uint64_t>(form);
  for (std::size_t probe = 0; probe < 32; ++probe) {
    std::atomic<std::uint16_t>& known = channels.by_hash[(hash + probe) % channels.by_hash.size()];
    const std::uint16_t index = known % Channels::kMost;
    if (index != 0 && channels.entries[index].hash == hash) return index;
    if (index != 0) continue;
    if (channels.named >= Channels::kMost - (matters ? 0 : kKeptForThoseThatMatter)) break;
    const std::uint32_t added = Channels::kOthers + 1 + channels.named++;
    if (added >= Channels::kMost) break;
    Channel& channel = channels.entries[added];
    name = name.last(std::min(name.size(), channel.name.size()));
    std::ranges::copy(name, channel.name.begin());
    channel.name_size = static_cast<std::uint8_t>(name.size());
    channel.hash = hash;
    channel.form = form;
    return known = static_cast<std::uint16_t>(added);
  }
  return Channels::kOthers;
}

void name_by_link(unsigned descriptor, bool matters, Opened& found) {
  std::array<char, 32> path{"/proc/self/fd/"};
  const char* end = std::to_chars(&path[14], &path.back(), descriptor).ptr;
  std::array<char, 512> target;
  const long size = system_call(SYS_readlink, path.data(), target.data(), target.size());
  const std::string_view name = size > 0 ? std::string_view(target.data(), size)
                                         : std::string_view(path.data(), end - path.data());
  found.channel = channel_named(Channel::Form::path, name, matters);
  if (name == "anon_inode:[timerfd]") found.cause = Cause::timer;
}

struct Address {
  union {
    sockaddr_un local;
    sockaddr_in four;
    sockaddr_in6 six;
  };
  socklen_t size = sizeof(sockaddr_un);

  Address() : local{} {}
  Address(long call, unsigned descriptor) : local{} {
    if (system_call(call, descriptor, &local, &size) != 0 || size > sizeof local) size = 0;
  }
  std::span<const char> bytes() const { return {reinterpret_cast<const char*>(&local), size}; }
  /// What a caller and its listener both know.
  std::uint64_t door() const {
    const auto* end = std::find(local.sun_path + 1, std::end(local.sun_path), '\0');
    return key_of(KeyOf::listener, is_internet() ? four.sin_port : hash_of({local.sun_path, end}));
  }
  bool is_internet() const { return local.sun_family == AF_INET || local.sun_family == AF_INET6; }
  bool has_path() const { return local.sun_family == AF_UNIX && size > sizeof local.sun_family; }
  std::span<const char> host() const {
    const auto* all = reinterpret_cast<const char*>(&local);
    return local.sun_family == AF_INET ? std::span(all + offsetof(sockaddr_in, sin_addr), 4)
                                       : std::span(all + offsetof(sockaddr_in6, sin6_addr), 16);
  }
};

std::uint32_t short_key(std::uint64_t key) { return (key >> 32 & ~1U) | 2; }

void describe_internet_socket(const Address& own, Address& peer, bool matters, Opened& found) {
  const bool is_connected = peer.size != 0;
  if (is_connected && !std::ranges::equal(own.host(), peer.host())) {
    found.cause = Cause::device;
  } else if (is_connected) {
    found.inbound = short_key(key_of(KeyOf::ports, own.four.sin_port, peer.four.sin_port));
    found.outbound = short_key(key_of(KeyOf::ports, peer.four.sin_port, own.four.sin_port));
  }
  // A server may have a new port for each of a million clients.
  constexpr std::uint16_t kFirstPassingPort = 32768;
  const bool is_crowd = shared_header()->channels.named > Channels::kMost / 4 &&
                        __builtin_bswap16(peer.four.sin_port) >= kFirstPassingPort;
  if (is_crowd) peer.four.sin_port = 0;
  found.channel = !is_connected
                      ? channel_named(Channel::Form::own_address, own.bytes(), matters)
                      : channel_named(is_crowd ? Channel::Form::peers_of_host : Channel::Form::peer,
                                      peer.bytes(), matters);
}

// Neither end of a connection can learn the other's inode. Both know the path, and who called.
void describe_local_socket(unsigned descriptor, const Address& own, const Address& peer,
                           Opened& found) {
  const bool is_client = peer.has_path();
  ucred other{};
  socklen_t size = sizeof other;
  system_call(SYS_getsockopt, descriptor, SOL_SOCKET, SO_PEERCRED, &other, &size);
  const Address& server = is_client ? peer : own;
  const std::uint64_t both = hash_of(server.bytes()) + (is_client ? process.pid : other.pid);
  found.inbound = short_key(key_of(KeyOf::local_socket, both, is_client ? 0 : 1));
  found.outbound = short_key(key_of(KeyOf::local_socket, both, is_client ? 1 : 0));
  found.channel = channel_named(is_client ? Channel::Form::peer : Channel::Form::own_address,
                                server.bytes(), true);
}

void describe_socket(unsigned descriptor, bool matters, Opened& found) {
  const std::uint64_t pair = session_table->socket_pairs[protocol::place_of(found.inode)];
  if (pair >> 32 == found.inode) {
    found.inbound = short_key(key_of(KeyOf::inode, found.inode));
    found.outbound = short_key(key_of(KeyOf::inode, static_cast<std::uint32_t>(pair)));
    return;
  }
  if (!process.sampling.may_ask_more) return;
  const Address own(SYS_getsockname, descriptor);
  Address peer(SYS_getpeername, descriptor);
  if (own.is_internet()) {
    describe_internet_socket(own, peer, matters, found);
  } else if (own.has_path() || peer.has_path()) {
    describe_local_socket(descriptor, own, peer, found);
  }
  if (peer.size == 0) found.inbound = found.outbound = short_key(own.door());
}

bool read_status(unsigned descriptor, struct stat& status) {
  return descriptor <= INT32_MAX &&
         system_call(SYS_newfstatat, descriptor, "", &status, AT_EMPTY_PATH) == 0;
}

}  // namespace

Opened look_up(unsigned descriptor, bool matters) {
  const PlainModes plain;
  struct stat status {};
  Opened found{.channel = Channels::kOthers};
  const bool is_kept = descriptor < descriptors.size();
  if ((!is_kept && !matters) || !owns_this_memory() || !read_status(descriptor, status)) {
    return found;
  }
  found = {.inode = static_cast<std::uint32_t>(status.st_ino)};
  if (S_ISSOCK(status.st_mode)) {
    describe_socket(descriptor, matters, found);
  } else if (S_ISFIFO(status.st_mode)) {
    found.inbound = found.outbound = short_key(key_of(KeyOf::inode, found.inode));
  } else if ((status.st_mode & S_IFMT) == 0) {  // an eventfd or its like; all have one inode
    found.inbound = found.outbound =
        short_key(key_of(KeyOf::event_counter, process.pid, descriptor));
  } else {
    found.cause = Cause::device;
  }
  if (found.channel == 0 && (matters || can_afford_name()))
    name_by_link(descriptor, matters, found);
  if (found.channel == 0) found.channel = Channels::kOthers;
  if (!is_kept) return found;
  if (descriptors_used <= descriptor) descriptors_used = descriptor + 1;
  found.is_locked = descriptors[descriptor].is_locked;
  return descriptors[descriptor] = found;
}

Opened look_up_again(unsigned descriptor) {
  const Opened known = opened(descriptor);
  struct stat status {};
  const bool is_current =
      !read_status(descriptor, status) || static_cast<std::uint32_t>(status.st_ino) == known.inode;
  return is_current && known.channel != Channels::kOthers ? known : look_up(descriptor, true);
}

void forget_descriptors(unsigned first, unsigned last) {
  for (unsigned next = first; next <= last && next < descriptors_used; ++next) {
    const Opened known = descriptors[next];
    if (known.channel == 0) continue;
    if (ThreadState* thread = watched_thread(); thread && (known.outbound || known.is_locked)) {
      const Post post = known.is_locked ? post_of(lock_on(next)) : shared_post(known.outbound);
      pass_baton(*thread, post, read_cycle_counter());
    }
    descriptors[next] = {};
  }
}

void forget_channels() { std::fill_n(descriptors.begin(), descriptors_used.exchange(0), Opened{}); }

void note_socket_pair(int one, int other) {
  struct stat first {
  }, second{};
  if (!read_status(one, first) || !read_status(other, second)) return;
  for (const auto& [own, partner] :
       {std::pair<std::uint32_t, std::uint32_t>(first.st_ino, second.st_ino),
        {second.st_ino, first.st_ino}}) {
    session_table->socket_pairs[protocol::place_of(own)] = std::uint64_t{own} << 32 | partner;
  }
}

void leave_baton_for_listener(ThreadState& thread, std::uint64_t address, std::size_t size) {
  Address wanted;
  size = std::min(size, sizeof wanted.local);
  if (!ProgramMemory().can_read(reinterpret_cast<const void*>(address), size)) return;
  std::memcpy(&wanted.local, reinterpret_cast<const void*>(address), size);
  pass_baton(thread, shared_post(short_key(wanted.door())), read_cycle_counter());
}

void explain_last_poll(ThreadState& thread, Post post) {
  PathAccount& path = thread.path;
  const std::uint64_t passed_at = time_passed(post);
  if (passed_at <= path.poll_began_at || passed_at > path.poll_ended_at) return;
  take_baton(thread, *post.baton, LinkKind::event, path.poll_began_at, path.poll_ended_at);
  path.poll_ended_at = 0;
  path.was_woken_in_poll = true;
  if (path.poll_was_told) send_link_now(thread);
}

Object lock_on(unsigned descriptor) {
  const Opened file = opened(descriptor);
  return {WaitKind::file_lock, file.channel, key_of(KeyOf::file_lock, file.inode)};
}

void note_locked(ThreadState& thread, unsigned descriptor, const Object& lock) {
  note_holder(lock, thread.tid);
  if (descriptor < descriptors.size()) descriptors[descriptor].is_locked = true;
}

}  // namespace callsift::agent
