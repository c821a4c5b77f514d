// Finds the kernel's number for a thread in the C library's record of it.
#pragma once

#include <sys/types.h>

#include "cpython/threads.hpp"

namespace callsift {

/// In its own PID namespace; 0 if it has ended.
pid_t number_of_thread(cpython::Memory auto& memory, std::uint64_t pthread) {
  constexpr unsigned kGlibcsSelf = 0x10, kGlibcsNumber = 0x2d0, kMuslsNumber = 0x30;
  // musl has a link to another thread there, or with only one thread the same in the next word too.
  const bool is_glibcs = cpython::value_at(memory, pthread + kGlibcsSelf) == pthread &&
                         cpython::value_at(memory, pthread + kGlibcsSelf + 8) != pthread;
  return cpython::value_at<pid_t>(memory, pthread + (is_glibcs ? kGlibcsNumber : kMuslsNumber));
}

}  // namespace callsift
