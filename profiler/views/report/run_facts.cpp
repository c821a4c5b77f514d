#include "profiler/views/report/run_facts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/identities.hpp"
#include "model/text/printable.hpp"
#include "model/text/quantities.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/costs/completeness.hpp"
#include "profiler/analysis/waits/thread_lives.hpp"
#include "profiler/views/output/terminal.hpp"

namespace callsift {
namespace {

/// In a sentence, unlike in a table, even zero needs its unit.
std::string spoken_time(std::uint64_t microseconds) {
  return microseconds == 0 ? "0 ms" : time_text(microseconds);
}

}  // namespace

std::string_view describe(StackEnd end) {
  switch (end) {
    case StackEnd::root:
      return "complete";
    case StackEnd::not_walked:
      return "not walked";
    case StackEnd::too_deep:
      return "too deep";
    case StackEnd::no_unwind_data:
      return "no unwind data";
    case StackEnd::unknown_code:
      return "unknown code";
    case StackEnd::unreadable_memory:
      return "unreadable memory";
    case StackEnd::unknown_register:
      return "unknown register";
    case StackEnd::bad_unwind_data:
      return "bad unwind data";
    case StackEnd::busy:
      return "unwinder busy";
  }
  return "other reason";  // one that a later release knows
}

void print_sampling(const Profile& profile, std::ostream& out) {
  const Cost cpu = tree_costs(profile, Metric::cpu).whole;
  const std::size_t threads = thread_identities(profile).distinct;
  const std::size_t processes = process_identities(profile).distinct;
  std::string text = fmt::format("{} of CPU time in {}: {}", spoken_time(cpu.amount),
                                 spoken_time(to_microseconds(profile.run.duration_ns)),
                                 counted(cpu.samples, "sample"));
  if (profile.run.frequency_hz != 0) text += " at " + count_text(profile.run.frequency_hz) + " Hz";
  if (threads > 1) text += ", " + counted(threads, "thread");
  if (processes > 1) text += ", " + counted(processes, "process");
  print_paragraph(text + '.', out);
}

void print_waiting(const Profile& profile, std::ostream& out) {
  if (profile.run.switches) {
    const ThreadLife all = sum_of(thread_lives(profile, Metric::cpu));
    // Waits without a switch: the system counts neither switches nor time runnable.
    if (all.blocked != 0 && all.runnable + all.voluntary_switches + all.involuntary_switches == 0) {
      return print_paragraph(fmt::format("Threads spent {} running and {} off the CPU.",
                                         spoken_time(all.running), spoken_time(all.blocked)),
                             out);
    }
    print_paragraph(
        fmt::format("Threads spent {} running, {} blocked and {} runnable.",
                    spoken_time(all.running), spoken_time(all.blocked), spoken_time(all.runnable)),
        out);
    print_paragraph(
        fmt::format("Context switches: {} voluntary, {} involuntary.",
                    count_text(all.voluntary_switches), count_text(all.involuntary_switches)),
        out);
  } else if (mostly_waited(profile)) {
    print_paragraph(
        "The program mostly waited, which CPU samples do not show. "
        "Record with --switches to see where.",
        out);
  }
}

void print_completeness(const Profile& profile, Metric metric, std::ostream& out) {
  const Completeness stacks = stack_completeness(profile, metric);
  if (stacks.walked == 0) {
    if (profile.run.stacks) return;
    print_paragraph("Stacks were off, so callers are unknown. Record with --stacks for them.", out);
    return;
  }
  std::string text =
      fmt::format("Complete stacks: {} ({} of {}).", share_text(stacks.complete, stacks.walked),
                  count_text(stacks.complete), count_text(stacks.walked));
  std::vector<std::string> reasons;
  reasons.reserve(stacks.truncated.size());
  for (const auto& [end, count] : stacks.truncated) {
    reasons.push_back(fmt::format("{} ({})", describe(end), count_text(count)));
  }
  if (!reasons.empty()) text += fmt::format(" Truncated: {}.", fmt::join(reasons, ", "));
  print_paragraph(text, out);
}

void print_own_cost(const Profile& profile, std::ostream& out) {
  const OwnCost& cost = profile.run.cost;
  print_paragraph(
      fmt::format("Profiling took {} inside the program ({} of it unwinding) and {} in the "
                  "recorder.",
                  spoken_time(to_microseconds(cost.handler_ns)),
                  spoken_time(to_microseconds(cost.unwind_ns)),
                  spoken_time(to_microseconds(cost.recorder_ns))),
      out);
}

void print_notes(const Profile& profile, std::ostream& out) {
  for (const std::string& note : wording_of(profile.notes))
    print_paragraph("Note: " + printable(note), out);
}

}  // namespace callsift
