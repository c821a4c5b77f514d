// Weighs the firings of one thread's usual clock. The kernel keeps that for each CPU apart, and
// runs it only while the thread is there.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace callsift {

class Firings {
 public:
  /// A clock stops, on average, half a period after its last firing. Its first makes up for that.
  static std::uint64_t weight(std::uint64_t period_ns, bool is_first) {
    return period_ns + (is_first ? period_ns / 2 : 0);
  }

  /// `period_ns` is as the kernel reports it, which is the first that the clock had.
  std::uint64_t weigh(std::size_t ring, std::uint64_t period_ns, std::uint64_t time_ns);

  /// The CPUs on which it has fired.
  std::size_t cpus() const { return cpus_.size(); }

  /// A period that is kept for long may fall in step with a loop.
  bool wants_new_period(std::size_t ring) const;
  /// The clock of that CPU has started anew. A period of 0 stands for the one that it reports.
  void saw_new_period(std::size_t ring, std::uint64_t period_ns, std::uint64_t time_ns);

  /// The CPUs whose clocks have another.
  std::vector<std::size_t> varied() const;

  /// Another clock has stood for the thread's life so far.
  void begin_midway() { is_midway_ = true; }

 private:
  struct OnCpu {
    std::uint64_t period_ns = 0;
    std::uint64_t earlier_period_ns = 0;
    std::uint64_t started_ns = 0;
    std::uint64_t firings = 0;  // since then
  };

  std::map<std::size_t, OnCpu> cpus_;
  bool is_midway_ = false;
};

}  // namespace callsift
