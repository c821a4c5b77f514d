#include "profiler/protocol/handshake.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <string_view>

namespace callsift::protocol {
namespace {

constexpr std::size_t kWordDigits = 16;
using TicketWords = std::array<std::uint64_t, sizeof(Ticket) / 8>;

bool fill_at_random(Ticket& ticket) {
  if (syscall(__NR_getrandom, &ticket, sizeof ticket, 0) == sizeof ticket) return true;
  // Before Linux 3.17.
  const long device = syscall(SYS_openat, AT_FDCWD, "/dev/urandom", O_RDONLY | O_CLOEXEC);
  if (device < 0) return false;
  const bool is_filled = syscall(SYS_read, device, &ticket, sizeof ticket) == sizeof ticket;
  syscall(SYS_close, device);
  return is_filled;
}

// Each caller in the queue holds a descriptor in flight. Those count against the user's limit on
// open files, in any of their programs, and half of the usual limit stays theirs.
int queue_length() {
  rlimit files{};
  syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &files);
  return static_cast<int>(std::min<rlim_t>(files.rlim_cur / 2, 512));
}

}  // namespace

TicketText to_text(const Ticket& ticket) {
  TicketText text{};
  char* out = text.data();
  for (const std::uint64_t word : std::bit_cast<TicketWords>(ticket)) {
    for (int shift = 60; shift >= 0; shift -= 4) *out++ = "0123456789abcdef"[word >> shift & 15];
  }
  return text;
}

bool parse_ticket(const char* text, Ticket& ticket) {
  TicketWords words{};
  if (text == nullptr || std::strlen(text) < words.size() * kWordDigits) return false;
  for (std::uint64_t& word : words) {
    if (std::from_chars(text, text + kWordDigits, word, 16).ptr != text + kWordDigits) return false;
    text += kWordDigits;
  }
  ticket = std::bit_cast<Ticket>(words);
  return true;
}

socklen_t socket_address(const Ticket& ticket, std::string_view place, sockaddr_un& address) {
  address = {.sun_family = AF_UNIX};
  char* end = std::ranges::copy(place, address.sun_path).out;
  end = std::ranges::copy(std::string_view("callsift-"), end).out;
  end = std::copy_n(to_text(ticket).data(), kSocketNameDigits, end);
  return static_cast<socklen_t>(end - reinterpret_cast<char*>(&address));
}

int listen_at(const Ticket& ticket, std::string_view place) {
  sockaddr_un address;
  const socklen_t length = socket_address(ticket, place, address);
  const long listener =
      syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (listener < 0) return -1;
  if (syscall(SYS_bind, listener, &address, length) == 0 &&
      syscall(SYS_listen, listener, queue_length()) == 0) {
    return static_cast<int>(listener);
  }
  const int error = errno;
  syscall(SYS_close, listener);
  errno = error;
  return -1;
}

int open_listener(Ticket& ticket) {
  if (!fill_at_random(ticket)) return -1;
  ticket.recorder_user = syscall(SYS_geteuid);
  return listen_at(ticket, kAbstractPlace);
}

void attach_descriptor(msghdr& message, std::span<char> room, int descriptor) {
  message.msg_control = room.data();
  message.msg_controllen = room.size();
  const cmsghdr header{
      .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(room.data(), &header, sizeof header);
  std::memcpy(&room[CMSG_LEN(0)], &descriptor, sizeof descriptor);
}

int attached_descriptor(const msghdr& message) {
  int descriptor = -1;
  const cmsghdr* passed = CMSG_FIRSTHDR(&message);
  if (passed != nullptr && passed->cmsg_type == SCM_RIGHTS &&
      passed->cmsg_len >= CMSG_LEN(sizeof descriptor)) {
    std::memcpy(&descriptor, CMSG_DATA(passed), sizeof descriptor);
  }
  return descriptor;
}

}  // namespace callsift::protocol
