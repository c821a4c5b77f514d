// The standard streams of a timed program. They keep its output out of ours, never make it wait,
// and give it no reason to skip work.
#pragma once

#include <string>

#include "profiler/os/descriptor.hpp"

namespace callsift {

class RunStreams {
 public:
  /// Throws std::system_error.
  explicit RunStreams(const std::string& input_path);
  RunStreams(const RunStreams&) = delete;
  RunStreams& operator=(const RunStreams&) = delete;
  /// Limits what a process that outlives the run can still add to standard error.
  ~RunStreams();

  /// In the child.
  void make_standard() const;

  /// Frees all but the end of standard error, which is in memory. Returns whether it freed any.
  bool drop_old_errors();

  std::string last_error_line() const;

 private:
  Descriptor input_, output_, errors_;
  off_t dropped_bytes_ = 0;
};

}  // namespace callsift
