#include "profiler/protocol/descriptors.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstring>

namespace callsift::protocol {

void close_descriptors_from(int first) {
  if (syscall(__NR_close_range, first, ~0U, 0) == 0) return;
  // Before Linux 5.9. Counting up to the limit would take seconds in a container.
  syscall(SYS_close, first);
  const long folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 512> entries;
  for (long size = 0;
       (size = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    for (long offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[offset]);
      offset += entry->d_reclen;
      int number = -1;
      std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), number);
      if (number >= first && number != folder) syscall(SYS_close, number);
    }
  }
  syscall(SYS_close, folder);
}

}  // namespace callsift::protocol
