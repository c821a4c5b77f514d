// Enters links in the recording. A source knows the waker only by its number, and may hear of a
// link before it hears of that thread, so links wait for a checkpoint.
#pragma once

#include <unordered_map>

#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

/// A thread as its own process numbers it, with that process's PID namespace.
using OwnNumber = std::uint64_t;

class LinkLog {
 public:
  explicit LinkLog(Journal& journal) : journal_(journal) {}

  /// Returns what to add to another thread's own number, for one that this thread names.
  OwnNumber add_thread(ThreadId thread, Task task, pid_t own_tid);

  /// Its times are the clock's.
  void add(Link link);
  /// For a link whose `from` is not yet set.
  void add(const Link& link, OwnNumber from) { fresh_.emplace_back(link, from); }

  void checkpoint();

 private:
  Journal& journal_;
  std::unordered_map<OwnNumber, ThreadId> threads_;  // the latest with each number
  std::vector<std::pair<Link, OwnNumber>> fresh_, put_off_;
};

}  // namespace callsift
