#include "profiler/protocol/shared_file.hpp"

#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "profiler/protocol/shared_memory.hpp"

#ifndef F_ADD_SEALS  // before glibc 2.27, and the kernel's own header clashes with <fcntl.h>
enum { F_ADD_SEALS = 1033, F_GET_SEALS, F_SEAL_SEAL = 1, F_SEAL_SHRINK = 2, F_SEAL_GROW = 4 };
#endif

namespace callsift::protocol {
namespace {

constexpr long kSeals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

}  // namespace

int make_shared_file(const Ticket& ticket, std::uint32_t slots) {
  std::array<char, kMemoryNamePrefix.size() + kSocketNameDigits + 1> name{};
  std::copy_n(to_text(ticket).data(), kSocketNameDigits,
              std::ranges::copy(kMemoryNamePrefix, name.data()).out);
  const long file = syscall(__NR_memfd_create, name.data(), MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0) return -1;
  if (syscall(SYS_ftruncate, file, file_size(slots)) == 0 &&
      syscall(SYS_fcntl, file, F_ADD_SEALS, kSeals) == 0) {
    return static_cast<int>(file);
  }
  const int error = errno;
  syscall(SYS_close, file);
  errno = error;
  return -1;
}

std::uint32_t slots_in_shared_file(int descriptor) {
  const long seals = syscall(SYS_fcntl, descriptor, F_GET_SEALS);
  if (seals < 0 || (seals & kSeals) != kSeals) return 0;
  const long size = syscall(SYS_lseek, descriptor, 0L, SEEK_END);
  if (size < static_cast<long>(file_size(0))) return 0;
  return static_cast<std::uint32_t>(
      std::min<std::size_t>((size - file_size(0)) / kSlotSize, kMaxSlots));
}

}  // namespace callsift::protocol
