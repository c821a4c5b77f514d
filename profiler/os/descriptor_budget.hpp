// Decides which descriptors the recorder may keep open. There are as many to want as the program
// has threads, processes and files, and the hard limit may be 1,024.
#pragma once

#include <sys/resource.h>

#include "profiler/os/proc_files.hpp"

namespace callsift {

/// What keeping one is good for, as the eighths of the limit that may be in use for it to be kept.
/// The rest is for those that are closed again at once.
enum class Worth : std::uint8_t {
  saves_time = 2,       // it can be opened again for each use
  watches_process = 4,  // there is a slower or less sure way
  outlives_file = 6,    // the file can be opened by its path, unless it is deleted or rebuilt
};

/// Only once the program has been started, which must not inherit the limit.
inline void allow_all_descriptors() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

/// The kernel hands out the lowest free number, so that tells how many are in use.
inline bool can_keep(const Descriptor& descriptor, Worth worth) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return descriptor &&
         static_cast<rlim_t>(descriptor.get()) < files.rlim_cur / 8 * static_cast<rlim_t>(worth);
}

inline Descriptor kept_if_spare(Descriptor descriptor, Worth worth) {
  return can_keep(descriptor, worth) ? std::move(descriptor) : Descriptor();
}

/// A thread's file in /proc that is read again and again. It stays open while there are
/// descriptors to spare, and is otherwise opened for each use.
class TaskFile {
 public:
  /// `name` must outlive it.
  TaskFile(Task task, std::string_view name, Worth worth)
      : task_(task), name_(name), kept_(kept_if_spare(open_task_file(task, name), worth)) {}

  /// Returns what `use` makes of the descriptor, which is not valid if the file cannot be opened.
  auto with_descriptor(auto use) const {
    return kept_ ? use(kept_) : use(open_task_file(task_, name_));
  }

  bool is_kept() const { return static_cast<bool>(kept_); }

  /// As pread.
  ssize_t read(void* out, std::size_t size, std::uint64_t offset = 0) const {
    return with_descriptor([&](const Descriptor& file) {
      return file ? pread(file.get(), out, size, static_cast<off_t>(offset)) : -1;
    });
  }

 private:
  Task task_;
  std::string_view name_;
  Descriptor kept_;
};

}  // namespace callsift
