// Ownership of a file descriptor, the kinds that an old glibc cannot open, and the exception for a
// failed system call.
#pragma once

#include <linux/memfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace callsift {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// A file that exists only in memory, and can be sealed. glibc has `memfd_create` only from 2.27.
inline Descriptor make_memory_file(const char* name) {
  return Descriptor(
      static_cast<int>(syscall(__NR_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING)));
}

/// Empty before Linux 5.3.
inline Descriptor open_pidfd(pid_t pid) {
  return Descriptor(static_cast<int>(syscall(__NR_pidfd_open, pid, 0)));
}

[[noreturn]] inline void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace callsift
