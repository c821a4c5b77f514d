// The view of the critical path as a story, with what could be won.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "profiler/views/report/answer/findings.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

struct CauseWords {
  std::string_view word;  // in JSON
  std::string_view phrase;
};

constexpr std::array<CauseWords, kCauses> kCauseWords = {
    {// by Cause
     {"unknown_waker", "in waits whose waker was not seen"},
     {"sleep", "asleep"},
     {"io", "in I/O"},
     {"brief_lock_waits", "in brief waits for locks"},
     {"computing", "computing"},
     {"computing_under_lock", "computing under a lock that was waited for"},
     {"cpu_queue", "waiting for a CPU"},
     {"waking", "waking up"}}};

void print_causes(const Cells& cells, const PathStory& story, std::ostream& out) {
  std::vector<std::pair<std::uint64_t, std::string_view>> causes;
  for (std::size_t cause = 1; cause < kCauses; ++cause) {
    if (story.by_cause.at(cause) * 200 < cells.whole.amount) continue;
    causes.emplace_back(story.by_cause.at(cause), kCauseWords.at(cause).phrase);
  }
  std::ranges::stable_sort(causes, std::greater());
  std::vector<std::string> parts;
  parts.reserve(causes.size());
  for (const auto& [amount, phrase] : causes) {
    parts.push_back(fmt::format("{} {}", share_text(amount, cells.whole.amount), phrase));
  }
  std::string text = fmt::format("The critical path is {}{}{}.", time_text(cells.whole.amount),
                                 parts.empty() ? "" : ": ", fmt::join(parts, ", "));
  const std::uint64_t unknown = story.by_cause.front();
  text += unknown == 0
              ? " Every waker on it is known."
              : fmt::format(" For {} ({}) the waker is unknown, so that stays on the wait.",
                            time_text(unknown), share_text(unknown, cells.whole.amount));
  print_paragraph(text, out);
}

void print_stretch(const Cells& cells, const Stretch& stretch, std::ostream& out) {
  std::string who = cells.thread(stretch.threads.front());
  if (stretch.threads.size() > 1) {
    who += fmt::format(" and {}, in turns", counted(stretch.threads.size() - 1, "other"));
  }
  who += stretch.waiter == kNone ? ", to the end" : ", for " + cells.thread(stretch.waiter);
  print_paragraph(
      printable(who), out,
      fmt::format("{:>9} {:>9}  ", time_text(stretch.start), time_text(stretch.duration)));
  for (const SiteCost& doing : stretch.doings) {
    print_paragraph(printable(site_text(cells, doing.site)), out,
                    fmt::format("{:>27}  ", share_text(doing.cost.amount, stretch.duration)));
  }
}

}  // namespace

void print_text(const Cells& cells, const PathStory& story, std::ostream& out) {
  if (cells.whole.amount == 0) return;
  print_causes(cells, story, out);
  out << '\n'
      << emphasized("    Start    Length  Thread, and who waited for it", terminal_of(out)) << '\n';
  for (const Stretch& stretch : story.stretches) print_stretch(cells, stretch, out);
  if (story.functions.empty() || !story.functions.front().gain) return;

  TextTable table{{{"On path"},
                   {"If halved"},
                   {"At most"},
                   {"Function", ColumnKind::name},
                   {"Line", ColumnKind::detail}}};
  for (const auto& [row, gain, may_poll] : story.functions) {
    const SourceFrame& frame = row.site.frame;
    table.rows.push_back({time_text(row.cost.amount),
                          time_text(to_microseconds(gain.value_or(Gain{}).if_halved_ns)),
                          time_text(to_microseconds(gain.value_or(Gain{}).at_most_ns)),
                          cells.name(frame.function), cells.place(frame.file, frame.line)});
  }
  out << "\nWhat could be won, before another path becomes the longest:\n";
  print_table(std::move(table), terminal_of(out), out);
  if (const auto sleeper = std::ranges::find(story.functions, true, &LeadingFunction::may_poll);
      sleeper != story.functions.end()) {
    print_paragraph(
        printable(fmt::format(
            "{} sleeps again and again. If it polls for something, shorter sleeps win nothing.",
            brief_name(cells, sleeper->cost.site.frame.function))),
        out);
  }
}

void add_json(const Cells& cells, const PathStory& story, Json& document) {
  Json& path = document["critical_path"] = {{"causes", Json::object()},
                                            {"hand_overs", story.hand_overs},
                                            {"stretches", Json::array()},
                                            {"functions", Json::array()}};
  for (std::size_t cause = 0; cause < kCauses; ++cause) {
    path["causes"][kCauseWords.at(cause).word] = story.by_cause.at(cause);
  }
  for (const Stretch& stretch : story.stretches) {
    Json row = cells.thread_json(stretch.threads.front());
    row.update({{"start", stretch.start},
                {"duration", stretch.duration},
                {"threads", stretch.threads.size()},
                {"waiter", stretch.waiter == kNone ? Json() : cells.thread_json(stretch.waiter)},
                {"functions", Json::array()}});
    for (const SiteCost& doing : stretch.doings)
      row["functions"].push_back(doing_json(cells, doing));
    path["stretches"].push_back(std::move(row));
  }
  for (const auto& [cost, gain, may_poll] : story.functions) {
    Json& row = path["functions"].emplace_back(doing_json(cells, cost));
    row["may_poll"] = may_poll;
    row["won_if_halved"] = gain ? Json(to_microseconds(gain->if_halved_ns)) : Json();
    row["won_at_most"] = gain ? Json(to_microseconds(gain->at_most_ns)) : Json();
  }
}

}  // namespace callsift
