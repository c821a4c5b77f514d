// What a session asks of each source of samples. A source has Session::admit its processes, and
// then feeds the session's Sink.
#pragma once

#include <poll.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "profiler/recorder/sink/thread_entry.hpp"

namespace callsift {

struct WatchedProcess;

enum class Mode : std::uint8_t { sampling, paused, finished };

class Source {
 public:
  virtual ~Source() = default;

  /// It begins paused. Its threads have an entry only while it samples: a new one each time.
  virtual void set_mode(Mode mode, std::uint64_t now_ns) = 0;
  /// Those that it waits on. `serve` then gets what polling found, of these and others.
  virtual void add_descriptors(std::vector<pollfd>&) const {}
  virtual void serve(std::span<const pollfd>) {}
  /// Hands the sink what has gathered. Called about every 20 ms, and before each round of looks.
  virtual void drain() = 0;
  /// The processes whose blocked threads are to be looked at in this round.
  virtual void add_watched(std::vector<WatchedProcess*>&) {}
  /// The file is about to be written, so the entries should be brought up to date.
  virtual void checkpoint(std::uint64_t now_ns) = 0;
  /// Another source has met a later program of this process. If this one had the earlier, it ends
  /// that, and returns what the kernel had counted for the thread that called `exec`.
  virtual std::optional<ThreadCounters> end_at_exec(pid_t) { return std::nullopt; }

  /// Adds the processes that it is recording, which have not ended.
  virtual void add_processes(std::vector<const Process*>&) const {}

  /// The program has ended before the recording did. Mode::finished follows.
  virtual void saw_program_end() {}
};

}  // namespace callsift
