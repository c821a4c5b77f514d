#include "profiler/protocol/session_text.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string_view>

namespace callsift::protocol {
namespace {

// These bytes of the terms are written in hexadecimal. The paths follow, with a colon between.
constexpr std::size_t kNumbersSize = offsetof(Terms, preload);
constexpr std::size_t kTicketDigits = sizeof(TicketText) - 1;

template <std::size_t kSize>
bool take_path(std::string_view path, std::array<char, kSize>& field) {
  if (path.size() >= kSize) return false;
  *std::ranges::copy(path, field.begin()).out = '\0';
  return true;
}

}  // namespace

SessionText to_text(const Ticket& ticket, const Terms& terms) {
  SessionText text{};
  char* out = std::copy_n(to_text(ticket).data(), kTicketDigits, text.data());
  const auto* bytes = reinterpret_cast<const unsigned char*>(&terms);
  for (std::size_t index = 0; index < kNumbersSize; ++index) {
    for (const int shift : {4, 0}) *out++ = "0123456789abcdef"[bytes[index] >> shift & 15];
  }
  out = std::ranges::copy(std::string_view(terms.preload.data()), out).out;
  *out++ = ':';
  std::ranges::copy(std::string_view(terms.libunwind.data()), out);
  return text;
}

bool parse_terms(const char* text, Terms& terms) {
  if (text == nullptr || std::strlen(text) <= kTicketDigits + 2 * kNumbersSize) return false;
  text += kTicketDigits;
  auto* bytes = reinterpret_cast<unsigned char*>(&terms);
  for (std::size_t index = 0; index < kNumbersSize; ++index, text += 2) {
    if (std::from_chars(text, text + 2, bytes[index], 16).ptr != text + 2) return false;
  }
  const char* colon = std::ranges::find(text, text + std::strlen(text), ':');
  return terms.version == kVersion && *colon == ':' && take_path({text, colon}, terms.preload) &&
         take_path(colon + 1, terms.libunwind);
}

std::uint64_t identity_of_file(int descriptor) {
  struct stat status {};
  if (syscall(SYS_newfstatat, descriptor, "", &status, AT_EMPTY_PATH) != 0) return 0;
  return (status.st_ino << 32) + (status.st_mtim.tv_sec << 20) + status.st_size;
}

}  // namespace callsift::protocol
