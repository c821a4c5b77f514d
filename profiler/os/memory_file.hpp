// A file that exists only in memory.
#pragma once

#include <linux/memfd.h>
#include <sys/syscall.h>

#include "profiler/os/descriptor.hpp"

namespace callsift {

/// By `syscall`, since glibc has `memfd_create` only from 2.27. It can be sealed.
inline Descriptor make_memory_file(const char* name) {
  return Descriptor(
      static_cast<int>(syscall(__NR_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING)));
}

}  // namespace callsift
