// Looks at one thread from outside, again and again, and books the waits that it is found in.
#pragma once

#include <map>

#include "profiler/recorder/regions/process_regions.hpp"
#include "profiler/recorder/thread_ledger.hpp"
#include "profiler/recorder/waits/wait_reader.hpp"

namespace callsift {

class ThreadWatch {
 public:
  ThreadWatch(Journal& journal, ThreadLedger& ledger, Task task, const protocol::Slot& slot,
              ProcessRegions& regions);

  /// Each look stands for the time since the one before. True if it found something that only
  /// frequent looks can place: a new wait that no wrapper is timing.
  bool look(WaitReader& reader, std::uint64_t now_ns);

  /// Null unless the last look found it waiting.
  const Wait* wait() const { return wait_ ? &*wait_ : nullptr; }
  bool was_looked_at(std::uint64_t now_ns) const { return looked_ns_ == now_ns; }
  /// Says who kept it waiting for the time that the last look stands for.
  void blame(ThreadId holder, PlacedStack place);

  /// A wrapper has reported this call in full. Returns how much of it we had already booked.
  std::uint64_t hand_over(std::uint64_t call_id);

  /// Books what has gathered, so that it is not lost if we are killed.
  void checkpoint(std::uint64_t now_ns);
  /// `goes_on`: the thread may still be in its wait, rather than known to have left it.
  void close(std::uint64_t now_ns, bool goes_on);

 private:
  struct Account {
    Wait wait;
    std::uint64_t gathered_ns = 0;
    std::uint64_t booked_ns = 0;
    std::uint64_t seen_ns = 0;
    RegionPathId region = kNone;
  };

  void gather(std::uint64_t now_ns);
  void book(Account& account);
  void book_switch(const Account& account);
  void book_blame();
  void leave_wait();

  Journal& journal_;
  ThreadLedger& ledger_;
  Task task_;
  const protocol::Slot& slot_;
  ProcessRegions& regions_;
  Descriptor schedstat_;
  Descriptor system_call_;
  Schedule schedule_;
  std::uint64_t looked_ns_;
  std::uint64_t stands_for_ns_ = 0;
  std::uint64_t idle_since_ns_ = 0;
  std::uint64_t counted_turns_ = 0;
  std::uint64_t counted_ns_ = 0;
  bool look_again_ = true;
  std::optional<Wait> wait_;
  std::map<std::uint64_t, Account> accounts_;  // by call; 0 is the wait that no wrapper times
  Sample blame_;
};

}  // namespace callsift
