#include "profiler/protocol/handshake.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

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
  if (text == nullptr || std::strlen(text) != words.size() * kWordDigits) return false;
  for (std::uint64_t& word : words) {
    if (std::from_chars(text, text + kWordDigits, word, 16).ptr != text + kWordDigits) return false;
    text += kWordDigits;
  }
  ticket = std::bit_cast<Ticket>(words);
  return true;
}

socklen_t socket_address(const Ticket& ticket, sockaddr_un& address) {
  constexpr std::string_view kPrefix{"\0callsift-", 10};
  address = {.sun_family = AF_UNIX};
  std::memcpy(address.sun_path, kPrefix.data(), kPrefix.size());
  std::memcpy(address.sun_path + kPrefix.size(), to_text(ticket).data(), kWordDigits);
  return offsetof(sockaddr_un, sun_path) + kPrefix.size() + kWordDigits;
}

int open_listener(Ticket& ticket) {
  if (!fill_at_random(ticket)) return -1;
  ticket.recorder_user = geteuid();
  sockaddr_un address;
  const socklen_t length = socket_address(ticket, address);
  const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (listener < 0) return -1;
  if (bind(listener, reinterpret_cast<const sockaddr*>(&address), length) == 0 &&
      listen(listener, SOMAXCONN) == 0) {
    return listener;
  }
  const int error = errno;
  close(listener);
  errno = error;
  return -1;
}

}  // namespace callsift::protocol
