#include "profiler/views/runs/series.hpp"

#include <fmt/format.h>

#include <iostream>
#include <memory>

namespace callsift {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr const char* kClearLine = "\r\x1b[K";

class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (terminal_.interactive) std::cerr << kClearLine;
  }

  void show(const SeriesStep& step) {
    const Clock::time_point now = Clock::now();
    // Drawing wakes the terminal, which competes with a short run.
    if (step.done > 0 && now - shown_ < (terminal_.interactive ? 200ms : 5000ms)) return;
    shown_ = now;
    const auto seconds = [](Clock::duration time) {
      return std::chrono::ceil<std::chrono::seconds>(time).count();
    };
    std::string line = printable(step.name);
    if (step.total == 0) {
      line = fmt::format("[{} s] {}", seconds(now - start_), line);
    } else {
      line = fmt::format("[{}/{}] {}", step.done + 1, step.total, line);
      if (step.done > 0) {
        line += fmt::format("; about {} s left",
                            seconds((now - start_) / step.done * (step.total - step.done)));
      }
    }
    if (terminal_.interactive) {
      std::cerr << kClearLine + shorten(line, terminal_.columns.value_or(1) - 1, Keep::start);
    } else {
      std::cerr << line + '\n';
    }
  }

 private:
  Terminal terminal_ = terminal_of(std::cerr);
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_;
};

}  // namespace

Rounds::Announce progress_line() {
  return [line = std::make_shared<ProgressLine>()](const SeriesStep& step) { line->show(step); };
}

std::string ratio_text(double ratio) { return fmt::format("{:.{}f}x", ratio, ratio < 2 ? 3 : 2); }

std::string interval_text(const Estimate& estimate, std::string (*text_of)(double)) {
  if (!estimate.interval) return "-";
  return text_of(estimate.interval->low) + " to " + text_of(estimate.interval->high);
}

std::string plan_text(const SeriesPlan& plan, std::string_view of_each) {
  std::string text = counted(plan.runs, "run");
  if (!of_each.empty()) text += fmt::format(" of each {}, interleaved", of_each);
  if (plan.warmup > 0) text += fmt::format(", after {} to warm up", plan.warmup);
  if (!plan.cpus.empty()) {
    text += fmt::format(", on CPU{} {}", plan.cpus.size() > 1 ? "s" : "", cpu_list_text(plan.cpus));
  }
  return text + '.';
}

Json series_document(const SeriesPlan& plan, const Notes& notes) {
  return start_document(
      {{"runs", plan.runs}, {"warmup", plan.warmup}, {"cpus", or_null(plan.cpus)}}, notes);
}

void add_estimate(Json& object, const std::string& name, const Estimate& estimate) {
  const std::optional<Interval>& interval = estimate.interval;
  object[name] = estimate.value;
  object[name + "_ci"] = interval ? Json{interval->low, interval->high} : Json();
}

}  // namespace callsift
