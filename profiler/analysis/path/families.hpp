// How a profile's threads are related by birth, `exec` and exit, for where no link says so.
#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "model/profile.hpp"

namespace callsift {

class Families {
 public:
  /// A process, through all the programs that it ran.
  struct Life {
    std::vector<ThreadId> first_threads;  // its first thread's entries, in order
    ThreadId ender = kNone;               // that called `exit`, or else the last of those
    std::uint64_t start_ns = UINT64_MAX;
    std::uint64_t end_ns = 0;
    const Life* parent = nullptr;
  };

  explicit Families(const Profile& profile);
  Families(const Families&) = delete;

  const Life& life_of(ThreadId thread) const { return *lives_of_[thread]; }
  /// The earliest end first.
  const std::vector<const Life*>& by_end() const { return by_end_; }

  /// The same thread's entry before an `exec` or a pause, or kNone.
  ThreadId earlier_entry(ThreadId thread) const { return earlier_[thread]; }
  /// The thread that most likely started it, or kNone.
  ThreadId creator_of(ThreadId thread) const;
  /// The thread whose end was the run's, or kNone if there is no thread.
  ThreadId last_thread() const;

  static bool descends_from(const Life& life, const Life& ancestor);

 private:
  using Key = std::tuple<std::string_view, std::uint32_t, std::uint32_t>;  // rank, pid and reuse

  void find_parents();
  ThreadId first_thread_at(const Life& life, std::uint64_t time_ns) const;

  const Profile& profile_;
  std::map<Key, Life> lives_;
  std::vector<Life*> lives_of_;
  std::vector<const Life*> by_end_;
  std::vector<ThreadId> earlier_;
};

}  // namespace callsift
