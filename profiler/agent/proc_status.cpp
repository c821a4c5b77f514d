#include "profiler/agent/proc_status.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <string_view>

#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {
namespace {

std::string_view read_file(const char* path, std::span<char> room) {
  const long file = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const long size = system_call(SYS_pread64, file, room.data(), room.size(), 0);
  system_call(SYS_close, file);
  return {room.data(), static_cast<std::size_t>(std::max(size, 0L))};
}

// Or the text's end. Clang 14 cannot compile `std::ranges::search`.
const char* after(std::string_view text, std::string_view key) {
  const char* found = std::search(text.begin(), text.end(), key.begin(), key.end());
  return found == text.end() ? found : found + key.size();
}

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view key) {
  const char* digits = after(text, key);
  std::uint64_t number = 0;
  if (std::from_chars(digits, text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

}  // namespace

std::optional<ProcStatus> read_proc_status() {
  std::array<char, 2048> room;
  const std::string_view text = read_file("/proc/self/status", room);
  const std::optional<std::uint64_t> seccomp = number_after(text, "\nSeccomp:\t");
  if (!seccomp) return std::nullopt;
  ProcStatus status{.is_traced = number_after(text, "\nTracerPid:\t") != 0};
  if (*seccomp != 0) {
    status.seccomp_filters = number_after(text, "\nSeccomp_filters:\t").value_or(UINT64_MAX);
  }
  return status;
}

std::uint64_t read_time_runnable() {
  std::array<char, 96> room;
  return number_after(read_file("/proc/self/schedstat", room), " ").value_or(0);
}

char state_of_recorder(std::uint32_t pid) {
  std::array<char, 32> path{"/proc/"};
  std::ranges::copy(std::string_view("/stat"), std::to_chars(&path[6], &path[16], pid).ptr);
  std::array<char, 64> room;
  const std::string_view text = read_file(path.data(), room);
  // In the /proc of another PID namespace, that number is a stranger's.
  const char* state = after(text, " (callsift) ");
  return state != text.end() ? *state : '\0';
}

}  // namespace callsift::agent
