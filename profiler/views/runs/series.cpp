#include "profiler/views/runs/series.hpp"

#include <fmt/format.h>

#include <cmath>
#include <iostream>

#include "model/text/printable.hpp"
#include "model/text/quantities.hpp"
#include "profiler/cli/commands.hpp"

namespace callsift {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

ProgressLine::ProgressLine() : terminal_(terminal_of(std::cerr)) {}

ProgressLine::~ProgressLine() {
  if (terminal_.interactive) std::cerr << kClearLine;
}

void ProgressLine::show(const SeriesStep& step) {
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

Series run_with_progress(const SeriesPlan& plan, const std::vector<Variant>& variants,
                         const HeldSignals& signals, int failure_status) {
  ProgressLine progress;
  Rounds rounds(plan, variants, signals, [&](const SeriesStep& step) { progress.show(step); });
  try {
    while (rounds.timed() < plan.runs) rounds.run_next();
  } catch (const RunFailure& failure) {
    throw ExitError(failure_status, failure.what());
  }
  return rounds.series();
}

std::vector<std::string> series_notes(const SeriesPlan& plan, std::vector<std::string> verdict) {
  if (plan.runs < kRunsForInterval) {
    verdict.push_back(fmt::format("Too few runs ({}) for a 95% interval. Use --runs {} or more.",
                                  plan.runs, kRunsForInterval));
  }
  return verdict;
}

std::string seconds_text(double seconds) {
  const double size = std::abs(seconds);
  if (size == 0) return "0";
  if (size < 999.95e-6) return fmt::format("{:.{}f} us", seconds * 1e6, size < 100e-6 ? 1 : 0);
  if (size < 0.99995) return fmt::format("{:#.4g} ms", seconds * 1e3);
  return fmt::format("{:.{}f} s", seconds, size < 10 ? 3 : size < 100 ? 2 : 1);
}

std::string ratio_text(double ratio) { return fmt::format("{:.{}f}x", ratio, ratio < 2 ? 3 : 2); }

std::string interval_text(const Estimate& estimate, std::string (*text_of)(double)) {
  if (!estimate.interval) return "-";
  return text_of(estimate.interval->low) + " to " + text_of(estimate.interval->high);
}

void print_command(const std::vector<std::string>& command, std::ostream& out) {
  const std::string line = "Command: " + printable_command(command);
  out << shorten(line, terminal_of(out).columns.value_or(line.size()), Keep::start) << '\n';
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

void print_notes(const std::vector<std::string>& notes, std::ostream& out) {
  for (const std::string& note : notes) print_paragraph("Note: " + printable(note), out);
}

}  // namespace callsift
