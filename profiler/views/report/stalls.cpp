// The view of stalls: each event loop's turns by length, and the longest with what filled them.
#include <fmt/format.h>

#include "profiler/views/report/answer/findings.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

constexpr std::size_t kLoopsShown = 5;
constexpr std::size_t kStemShown = 4;
constexpr std::size_t kHoldersShown = 3;

std::string length_text(std::uint64_t ns) {
  return ns < 500 ? "<1 us" : time_text(to_microseconds(ns));
}

void print_loops(const Cells& cells, const std::vector<LoopTurns>& loops, std::ostream& out) {
  TextTable table{
      {{"Turns"}, {"Median"}, {"90%"}, {"99%"}, {"Longest"}, {"Thread", ColumnKind::name}}};
  for (const LoopTurns& loop : first_rows(loops, std::max(kLoopsShown, cells.options.limit))) {
    table.rows.push_back({count_text(loop.turns), length_text(loop.median_ns),
                          length_text(loop.p90_ns), length_text(loop.p99_ns),
                          length_text(loop.longest_ns), cells.thread(loop.thread)});
  }
  const std::size_t more = loops.size() - table.rows.size();
  out << (cells.options.is_whole ? "Event loops:\n" : "Event loops, over the whole run:\n");
  print_table(std::move(table), terminal_of(out), out);
  if (more != 0) out << more_rows_text(more) << '\n';
}

void print_stall(const Cells& cells, const Stall& stall, std::ostream& out) {
  const std::uint64_t duration = to_microseconds(stall.turn.duration_ns);
  std::string text =
      fmt::format("{} at {} in {}", time_text(duration),
                  time_text(to_microseconds(stall.turn.start_ns)), cells.thread(stall.turn.thread));
  // In a shorter one, a sample or two would decide these.
  constexpr std::uint64_t kLongEnough = 20'000;
  const std::uint64_t least = duration < kLongEnough ? UINT64_MAX : duration / 10;
  if (stall.blocked >= least) text += ", " + share_text(stall.blocked, duration) + " blocked";
  if (stall.runnable >= least) {
    text += ", " + share_text(stall.runnable, duration) + " waiting for a CPU";
  }
  if (stall.turn.is_unfinished) text += "; it never ended";
  out << '\n';
  print_paragraph(printable(text), out);
  const auto print_doing = [&](const SiteCost& doing) {
    std::string place = site_text(cells, doing.site);
    if (doing.object != kNone && !cells.profile.wait_objects[doing.object].name.empty()) {
      place += " on " + cells.profile.wait_objects[doing.object].name;
    }
    print_paragraph(printable(place), out, fmt::format("{:>12}  ", time_text(doing.cost.amount)));
  };
  if (stall.doings.empty()) out << "  No sample fell in it.\n";
  for (SiteCost doing : stall.doings) {
    if (std::ranges::count(stall.stem, doing.site.caller, &SourceFrame::function) != 0)
      doing.site.caller = kNone;
    if (doing.cost.amount * 20 >= duration || doing.stack == stall.doings.front().stack)
      print_doing(doing);
  }
  for (const SourceFrame& frame : first_rows(stall.stem, kStemShown)) {
    if (frame.function == stall.doings.front().site.frame.function) continue;
    cells.print_line(fmt::format("{:16}from {}", "", site_text(cells, {frame})), out);
  }
  ThreadId last = kNone;
  for (const auto& [thread, doing] : first_rows(stall.held_up_by, kHoldersShown)) {
    if (std::exchange(last, thread) != thread) {
      cells.print_line(fmt::format("  Held up by {}:", cells.thread(thread)), out);
    }
    print_doing(doing);
  }
}

Json stall_json(const Cells& cells, const Stall& stall) {
  Json row = cells.thread_json(stall.turn.thread);
  row.update({{"start", to_microseconds(stall.turn.start_ns)},
              {"duration", to_microseconds(stall.turn.duration_ns)},
              {"blocked", stall.blocked},
              {"runnable", stall.runnable},
              {"finished", !stall.turn.is_unfinished},
              {"functions", Json::array()},
              {"held_up_by", Json::array()}});
  for (const FunctionCost& function : stall.functions) {
    Json& one = row["functions"].emplace_back(cells.function_json(function));
    for (const char* field : {"self_error", "total_error"}) one.erase(field);
  }
  for (const auto& [thread, doing] : stall.held_up_by) {
    row["held_up_by"].emplace_back(cells.thread_json(thread)).update(doing_json(cells, doing));
  }
  return row;
}

}  // namespace

void print_text(const Cells& cells, const Stalls& found, std::ostream& out) {
  if (found.loops.empty()) {
    return print_paragraph(
        "No event loop was seen: no thread kept returning to poll, select or epoll_wait through "
        "the C library. --metric critical shows what the run was waiting for.",
        out);
  }
  print_loops(cells, found.loops, out);
  out << (found.stalls.empty() ? "\nNo turn took a millisecond or more.\n"
                               : "\nThe longest turns:\n");
  for (const Stall& stall : found.stalls) print_stall(cells, stall, out);
  if (found.long_turns > found.stalls.size()) {
    out << '\n' << more_rows_text(found.long_turns - found.stalls.size()) << '\n';
  }
}

void add_json(const Cells& cells, const Stalls& found, Json& document) {
  Json& loops = document["event_loops"] = Json::array();
  const auto length = [](std::uint64_t ns) { return static_cast<double>(ns) / 1000; };
  for (const LoopTurns& loop : found.loops) {
    Json& row = loops.emplace_back(cells.thread_json(loop.thread));
    row.update({{"turns", loop.turns},
                {"median", length(loop.median_ns)},
                {"p90", length(loop.p90_ns)},
                {"p99", length(loop.p99_ns)},
                {"longest", length(loop.longest_ns)},
                {"bins", Json::array()}});
    for (const TurnBin& bin : loop.bins) {
      row["bins"].push_back({{"about", length(bin.about_ns)}, {"turns", bin.count}});
    }
  }
  Json& stalls = document["stalls"] = Json::array();
  for (const Stall& stall : found.stalls) stalls.push_back(stall_json(cells, stall));
}

}  // namespace callsift
