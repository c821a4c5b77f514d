// A thread's file in /proc that is read again and again. It stays open while there are descriptors
// to spare, and is otherwise opened for each use.
#pragma once

#include "profiler/os/descriptor_budget.hpp"
#include "profiler/os/proc_files.hpp"

namespace callsift {

class TaskFile {
 public:
  /// `name` must outlive it.
  TaskFile(Task task, std::string_view name, Worth worth)
      : task_(task), name_(name), kept_(kept_if_spare(open_task_file(task, name), worth)) {}

  /// Returns what `use` makes of the descriptor, which is not valid if the file cannot be opened.
  auto with_descriptor(auto use) const {
    return kept_ ? use(kept_) : use(open_task_file(task_, name_));
  }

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
