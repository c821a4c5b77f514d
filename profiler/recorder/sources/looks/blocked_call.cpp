#include "profiler/recorder/sources/looks/blocked_call.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <filesystem>

namespace callsift {
namespace {

constexpr std::size_t kNumbersOfCall = 9;

std::optional<WaitKind> kind_on_descriptor(std::span<const std::uint64_t> call) {
  switch (call[0]) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_recvfrom:
    case SYS_recvmsg:
      return WaitKind::reading;
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendfile:
      return WaitKind::writing;
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync_file_range:
      return WaitKind::syncing;
    case SYS_flock:
      return WaitKind::file_lock;
    case SYS_fcntl:
      return static_cast<int>(call[2]) == F_SETLKW ? std::optional(WaitKind::file_lock)
                                                   : std::nullopt;
    default:
      return std::nullopt;
  }
}

Cause cause_by_number(std::uint64_t number) {
  switch (number) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return Cause::timer;
    case SYS_close:
    case SYS_ftruncate:
    case SYS_getdents64:
    case SYS_msync:
    case SYS_newfstatat:
    case SYS_openat:
    case SYS_rename:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_unlink:
    case SYS_unlinkat:
      return Cause::device;
    default:
      return Cause::unknown;
  }
}

}  // namespace

bool is_futex_wait(std::span<const std::uint64_t> call) {
  const auto operation = static_cast<int>(call[2]) & FUTEX_CMD_MASK;
  return call[0] == SYS_futex &&
         (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI);
}

BlockedCall describe_call(Task task, std::span<const std::uint64_t> call) {
  if (call.size() < kNumbersOfCall) return {Cause::device};  // a page is being read in
  BlockedCall found{cause_by_number(call[0]), kind_on_descriptor(call)};
  // The kernel clears a thread's number when it ends, and wakes only those that wait in this way.
  if (is_futex_wait(call) && (call[2] & FUTEX_PRIVATE_FLAG) == 0) {
    found.joined = static_cast<pid_t>(call[3]);
  }
  if (!found.kind) return found;
  std::error_code error;
  found.name = std::filesystem::read_symlink(
      fmt::format("{}/fd/{}", task_folder(task), static_cast<int>(call[1])), error);
  if (error) found.name = kOtherFiles;
  if (found.name.starts_with('/') && is_io(*found.kind)) found.cause = Cause::device;
  return found;
}

}  // namespace callsift
