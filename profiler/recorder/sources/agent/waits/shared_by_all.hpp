// What the recorder keeps for all the agents of a run with switches: the table that they share, and
// the clock that their times are read by.
#pragma once

#include "profiler/os/descriptor.hpp"
#include "profiler/protocol/handshake.hpp"
#include "profiler/protocol/session_table.hpp"
#include "profiler/recorder/x86_64/processor.hpp"

namespace callsift {

class SharedByAll {
 public:
  explicit SharedByAll(const protocol::Ticket& ticket);

  /// -1 if the table could not be made. Each family of processes then has its own.
  int descriptor() const { return table_.get(); }
  /// The own number of the thread that last took the file's lock with this key, or 0.
  pid_t holder_of(std::uint64_t key) const;

  CounterClock clock;

 private:
  Descriptor table_;
};

}  // namespace callsift
