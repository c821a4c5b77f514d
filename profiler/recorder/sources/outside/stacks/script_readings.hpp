// Gives one thread's samples their Python frames. Those lie on the heap, and no sample brings them,
// so they are read at other moments of the thread's work. Such readings are as fair a sample of the
// script as the kernel's are of the native code. A sample that is inside a library gets a reading
// that its clues fit, and any other sample gets whichever is next.
#pragma once

#include <deque>
#include <map>
#include <random>

#include "profiler/recorder/process/python/remote_python.hpp"
#include "profiler/recorder/sources/outside/stacks/script_clues.hpp"

namespace callsift {

class ScriptReadings {
 public:
  /// A sample has come, which will want its frames.
  void expect(const ScriptClues& clues, std::uint64_t time_ns);
  bool is_wanted(std::uint64_t now_ns) const;
  /// The thread must be at work.
  void read(RemotePython& python, Task task);
  /// Whether the readings that follow a sample of that time have been made, or never will be.
  bool has_passed(std::uint64_t time_ns, std::uint64_t now_ns) const;

  struct Result {
    std::vector<LocationId> locations;
    bool is_cut = false;
    bool has_unread = false;
    std::uint32_t sharers = 0;  // earlier samples that rest on the same reading
  };
  /// `unread` is the label for frames that cannot be told.
  Result weave(const NativeStack& native, const ScriptClues& clues, std::uint64_t time_ns,
               LocationId unread);

 private:
  using Script = std::shared_ptr<const ScriptStack>;
  struct Reading {
    std::uint64_t time_ns = 0;
    Script script;
    StackWords native;
    std::uint32_t uses = 0;
  };
  /// A reading's outer `depth` entries end in the function that the clues point to.
  struct Fit {
    Script script;
    std::size_t depth = 0;
  };

  std::vector<Reading*> nearest(std::uint64_t time_ns, std::size_t most);
  std::vector<Fit> find_fits(const NativeStack& native, const ScriptClues& clues,
                             std::uint64_t time_ns);
  void exchange(const Script& due, const Script& shown);
  Script settle(const Script& due);

  std::deque<Reading> readings_;
  std::uint64_t expected_ns_ = 0;
  unwinder::CodeRange window_;  // of the native stack, which is read too
  // Where a sample took a reading other than its due, later ones make that good, so that each line
  // is shown as often as it was read.
  std::map<std::vector<LocationId>, std::uint32_t> shown_too_often_;
  std::deque<Script> passed_over_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace callsift
