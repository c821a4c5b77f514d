// An inherited clock first fires a whole period into a thread's life, so it never meets a shorter
// one. A thread whose children are short therefore gets a second clock for them to inherit, whose
// period suits their lives.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "profiler/recorder/sources/outside/clock_table.hpp"
#include "profiler/recorder/sources/outside/young_life.hpp"

namespace callsift {

class YoungClocks {
 public:
  YoungClocks(ClockTable& clocks, const ClockPlan& usual, std::size_t ring_size)
      : clocks_(clocks), usual_(usual), ring_size_(ring_size) {}

  /// Stands for the parent of the programs that the agent hands over, each of which has a new
  /// clock.
  static constexpr pid_t kAfterExec = 0;
  /// If those have been short, gives this thread a clock for the next.
  void await_exec(Task task);
  /// For a program whose usual clock was opened on that thread.
  std::optional<YoungLife> life_after_exec(pid_t tid, std::uint64_t time_ns) const;

  /// For a child of that thread, if it has such a clock.
  std::optional<YoungLife> life_from(pid_t parent, std::uint64_t born_ns) const;

  /// Whether its children end too soon for any clock that the program could afford.
  bool has_too_brief_children(pid_t tid) const;

  /// A child that would have inherited a clock from `parent` has ended.
  void saw_end(pid_t parent, std::uint64_t life_ns, std::uint64_t time_ns);
  /// The clock that was opened on `parent` has fired in a young thread, or else in vain.
  void saw_firing(pid_t parent, bool is_of_use);
  /// The thread should lose its clock, which can only be taken from all heirs at once.
  void check_age(const YoungLife& life);

  /// Opens and closes clocks, and draws new periods.
  void tend(std::uint64_t now_ns);

 private:
  struct Parent {
    ClockNumber clock = 0;
    std::uint32_t copy_size = 0;
    std::uint64_t opened_ns = 0;
    std::uint64_t period_ns = 0;
    std::uint64_t earlier_period_ns = 0;
    std::uint64_t drawn_ns = 0;
    std::uint64_t children = 0;
    std::uint64_t last_end_ns = 0;
    double usual_life_ns = 0;
    double useful = 1;  // share of the firings

    std::uint64_t too_brief_until_ns = 0;  // then the clock measures them again
  };

  ClockPlan draw_plan(const Parent& parent);
  void tend(pid_t tid, Parent& parent, std::uint64_t now_ns);

  ClockTable& clocks_;
  ClockPlan usual_;
  std::size_t ring_size_;
  std::map<pid_t, Parent> parents_;
  std::map<pid_t, std::pair<ClockNumber, std::uint64_t>> awaiting_;  // with their periods
  std::set<ClockNumber> outgrown_;
  double phase_ = 0;
};

}  // namespace callsift
