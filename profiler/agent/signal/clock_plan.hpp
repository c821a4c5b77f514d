// When a new thread's perf clocks fire, and what each firing weighs, so that all its ages count
// alike. A clock with a fixed period would meet every thread at the same ages. So one clock fires
// once, anywhere in the first `span`, and another repeats at a period of one to two spans.
#pragma once

#include <algorithm>
#include <cstdint>

namespace callsift::agent {

/// `span_ns`, `step_ns` and `first_ns` are the program's own time. The clocks also run while the
/// kernel delivers their signals, which takes `signal_ns`.
struct ClockPlan {
  static constexpr std::uint64_t kSpansOfYouth = 16;

  std::uint64_t span_ns = 0;
  std::uint64_t step_ns = 0;
  std::uint64_t first_ns = 0;
  std::uint64_t signal_ns = 0;

  /// Both chances are uniform in [0, 1). On average, the second clock then has the wanted rate.
  static ClockPlan draw(std::uint64_t wanted_ns, std::uint64_t signal_ns, double first_chance,
                        double step_chance) {
    constexpr double kLog2 = 0.693147;
    signal_ns = std::min(signal_ns, wanted_ns / 2);
    const double span = kLog2 * static_cast<double>(wanted_ns - signal_ns);
    return {.span_ns = static_cast<std::uint64_t>(span),
            .step_ns = static_cast<std::uint64_t>(span * (1 + step_chance)),
            .first_ns = static_cast<std::uint64_t>(span * first_chance),
            .signal_ns = signal_ns};
  }

  std::uint64_t period_ns() const { return step_ns + signal_ns; }

  /// The first clock repeats until it finds the thread in user code, so it must leave it time to
  /// get there. The thread makes up for a longer period by spinning for the difference.
  std::uint64_t first_period_ns() const {
    constexpr std::uint64_t kKernelsShortestNs = 10'000;
    return std::max({first_ns, 2 * signal_ns, kKernelsShortestNs});
  }

  std::uint64_t first_weight_ns() const { return span_ns + signal_ns; }

  bool is_young(std::uint64_t firing) const { return firing * step_ns < kSpansOfYouth * span_ns; }

  /// Multiplies the weight of the second clock's nth firing. Other periods reach the same age with
  /// other numbers of firings, and some ages have more such ways than others.
  double correction(std::uint64_t firing) const {
    if (!is_young(firing)) return 1;
    const std::uint64_t spans = firing * step_ns / span_ns;
    double density = 0;
    for (std::uint64_t way = spans / 2 + 1; way <= spans; ++way) {
      density += 1 / static_cast<double>(way * way);
    }
    return static_cast<double>(span_ns) / (static_cast<double>(firing * step_ns) * density);
  }
};

}  // namespace callsift::agent
