// Finds a process's /tmp/perf-PID.map, and reads only what that very process can have written.
// Anyone can create a file of that name, and nobody removes one.
#pragma once

#include "model/notes/make_note.hpp"
#include "profiler/os/descriptor.hpp"
#include "profiler/recorder/process/jit/perf_map.hpp"

namespace callsift {

class PerfMapFile {
 public:
  /// Before the program has run any code of its own, so that whatever the file holds is stale.
  PerfMapFile(pid_t pid, pid_t own_pid);

  /// Holds on to the process's own /tmp, which in a container goes with it.
  void keep_folder();
  /// 0 if there is no file.
  std::uint64_t size() const;
  /// As the process knows it.
  std::string path() const { return "/tmp/" + name_; }

  struct Reading {
    PerfMap map{""};
    std::optional<Note> refusal;  // a clause
  };
  Reading read() const;

 private:
  std::string place() const;
  /// Returns why the file cannot be believed, or nothing. A missing file is an empty one.
  std::optional<Note> read_text(std::string& text) const;

  pid_t pid_;
  std::string name_;
  std::string folder_;
  Descriptor kept_folder_;
  std::vector<uid_t> owners_;
  std::size_t stale_size_ = 0;
  std::size_t stale_hash_ = 0;
  bool stale_was_refused_ = false;
};

}  // namespace callsift
