#include "profiler/views/report/run_facts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/signals.hpp"
#include "profiler/views/output/terminal.hpp"
#include "profiler/views/report/answer/brief_notes.hpp"

namespace callsift {
namespace {

/// In a sentence, unlike in a table, even zero needs its unit.
std::string spoken_time(std::uint64_t microseconds) {
  return microseconds == 0 ? "0 ms" : time_text(microseconds);
}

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
    case StackEnd::beyond_copy:
      return "beyond the copy";
  }
  return "other reason";  // one that a later release knows
}

void print_own_cost(const OwnCost& cost, std::ostream& out) {
  // From outside, nobody can time what the kernel does for a sample.
  if (cost.handler_ns == 0 && cost.recorder_ns != 0) {
    return print_paragraph(fmt::format("Profiling took {} in the recorder.",
                                       spoken_time(to_microseconds(cost.recorder_ns))),
                           out);
  }
  print_paragraph(
      fmt::format("Profiling took {} inside the program ({} of it unwinding) and {} in the "
                  "recorder.",
                  spoken_time(to_microseconds(cost.handler_ns)),
                  spoken_time(to_microseconds(cost.unwind_ns)),
                  spoken_time(to_microseconds(cost.recorder_ns))),
      out);
}

void print_import(const Import& import, const Cost& whole, std::ostream& out) {
  const std::string total = count_text(whole.amount);
  std::string text = fmt::format("Folded stacks, whose counts add up to {}.", total);
  if (import.format == ImportFormat::callgrind) {
    text = fmt::format("A callgrind file, whose {} adds up to {}.", import.metric.word, total);
  }
  if (import.events.size() > 1) {
    text += fmt::format(" --event chooses among: {}.", fmt::join(import.events, ", "));
  }
  print_paragraph(printable(text), out);
}

Json machine_json(const Machine& machine) {
  return {{"host", machine.host},
          {"processor", machine.processor},
          {"kernel", machine.kernel},
          {"cpus", machine.cpus}};
}

Json run_json(const Run& run) {
  return {{"command", run.command},
          {"duration", to_microseconds(run.duration_ns)},
          {"frequency_hz", run.frequency_hz},
          {"stacks", run.stacks},
          {"switches", run.switches},
          {"exit_status", or_null(run.exit_status)},
          {"signal", run.signal != 0 ? Json(signal_name(run.signal)) : Json()},
          {"finished", run.finished},
          {"partial", run.partial},
          {"machine", run.machine ? machine_json(*run.machine) : Json()},
          {"probe_cycles", or_null(run.probe_cycles)},
          {"own_cost",
           {{"handler", to_microseconds(run.cost.handler_ns)},
            {"unwind", to_microseconds(run.cost.unwind_ns)},
            {"recorder", to_microseconds(run.cost.recorder_ns)}}}};
}

Json stacks_json(const Completeness& stacks) {
  Json truncated = Json::object();
  for (const auto& [end, count] : stacks.truncated) {
    std::string reason(describe(end));
    std::ranges::replace(reason, ' ', '_');
    truncated[reason] = truncated.value(reason, std::uint64_t{0}) + count;
  }
  return {{"walked", stacks.walked}, {"complete", stacks.complete}, {"truncated", truncated}};
}

}  // namespace

void print_sampling(const Run& run, const Overview& overview, std::ostream& out) {
  const Cost& cpu = overview.all.sampled;
  std::string text =
      fmt::format("{} of CPU time in {}: {}", spoken_time(cpu.amount),
                  spoken_time(to_microseconds(run.duration_ns)), counted(cpu.samples, "sample"));
  if (run.frequency_hz != 0) text += " at " + count_text(run.frequency_hz) + " Hz";
  if (overview.threads > 1) text += ", " + counted(overview.threads, "thread");
  if (overview.processes > 1) text += ", " + counted(overview.processes, "process");
  print_paragraph(text + '.', out);
}

void print_waiting(const Run& run, const Overview& overview, std::ostream& out) {
  if (!run.switches) return;
  const ThreadLife& all = overview.all;
  // Waits without a switch: the system counts neither switches nor time runnable.
  if (all.blocked != 0 && all.runnable + all.voluntary_switches + all.involuntary_switches == 0) {
    return print_paragraph(fmt::format("Threads spent {} running and {} off the CPU.",
                                       spoken_time(all.running), spoken_time(all.blocked)),
                           out);
  }
  print_paragraph(
      fmt::format("Threads spent {} running, {} blocked and {} runnable.", spoken_time(all.running),
                  spoken_time(all.blocked), spoken_time(all.runnable)),
      out);
  print_paragraph(
      fmt::format("Context switches: {} voluntary, {} involuntary.",
                  count_text(all.voluntary_switches), count_text(all.involuntary_switches)),
      out);
}

void print_completeness(const Run& run, const Completeness& stacks, std::ostream& out) {
  if (stacks.walked == 0) {
    if (run.stacks) return;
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

void print_heading(const Cells& cells, const Findings& findings, std::ostream& out) {
  constexpr std::size_t kLinesOfNotes = 7;
  const Profile& profile = cells.profile;
  const Run& run = profile.run;
  if (!run.command.empty()) {
    // Another tool's file gives a line that is already quoted as it should be.
    print_command(profile.import ? printable(fmt::to_string(fmt::join(run.command, " ")))
                                 : printable_command(run.command),
                  out);
  }
  if (!findings.all.empty()) {
    print_paragraph(findings_text(cells, findings), out);
    const std::string next = next_command(cells, findings);
    const bool is_this_view =
        findings.next == Findings::Next::path && cells.options.metric == critical_time();
    if (!next.empty() && !is_this_view) out << "Next: " << next << '\n';
    out << '\n';
  }
  const Overview overview = overview_of(profile);
  if (profile.import) {
    print_import(*profile.import, overview.all.sampled, out);
  } else {
    print_sampling(run, overview, out);
    print_waiting(run, overview, out);
    if (!run.switches && overview.mostly_waited && findings.all.empty()) {
      print_paragraph(kMostlyWaited, out);
    }
    print_completeness(run, stack_completeness(profile, cells.options.metric), out);
    print_own_cost(run.cost, out);
  }
  print_brief_notes(profile.notes, cells.options.verbose ? kAllRows : kLinesOfNotes, out);
  out << '\n';
}

Json profile_document(const Profile& profile, const Metric& metric) {
  return start_document({{"unit", metric.unit.word},
                         {"metric", metric.word},
                         {"run", profile.import ? Json() : run_json(profile.run)},
                         {"stacks", stacks_json(stack_completeness(profile, metric))}},
                        profile.notes);
}

}  // namespace callsift
