#include "profiler/views/report/answer/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "model/identities.hpp"
#include "model/text/short_names.hpp"
#include "profiler/analysis/costs/sampling_error.hpp"

namespace callsift {
namespace {

using Kind = Finding::Kind;

constexpr std::size_t kLongestName = 48;
constexpr double kLargeShare = 0.2;

constexpr std::array kKinds = {  // by Finding::Kind
    "deadlock", "too_short",       "bound",         "divided", "mixed",    "computed",
    "busy",     "partly_waited",   "mostly_waited", "starved", "function", "functions",
    "flat",     "too_few_samples", "stall",         "file",    "queue"};

struct BoundWords {
  std::string_view word;  // in JSON
  std::string_view phrase;
};

constexpr std::array kBounds = {  // by Bound
    BoundWords{"computing", "computing"},
    BoundWords{"lock", "a lock"},
    BoundWords{"sleep", "sleeps and timeouts"},
    BoundWords{"io", "I/O"},
    BoundWords{"input", "waiting for another program"},
    BoundWords{"events", "waiting for events"},
    BoundWords{"cpu_queue", "waiting for a CPU"},
    BoundWords{"hand_overs", "threads waking each other"},
    BoundWords{"unknown", "waits whose waker was not seen"}};

const BoundWords& words_for(Bound bound) { return kBounds.at(static_cast<std::size_t>(bound)); }

double fraction(const Cost& part, const Cost& whole) {
  return static_cast<double>(part.amount) /
         static_cast<double>(std::max<std::uint64_t>(whole.amount, 1));
}

std::string percent(const Cost& part, const Cost& whole) {
  const double error = 100 * share_error(part, whole).value_or(0);
  return fmt::format("{:.0f}%{}", 100 * fraction(part, whole),
                     error < 0.5 ? "" : fmt::format(" ±{:.0f}", error));
}

std::string brief_object(const std::string& name) {
  return shorten(printable(name), kLongestName, Keep::end);
}

std::string bound_sentence(const Finding& finding, const std::string& took) {
  const auto part = [&](std::size_t rank) {
    const auto& [bound, cost] = finding.bounds.at(rank);
    return fmt::format("{} ({})", words_for(bound).phrase, percent(cost, finding.whole));
  };
  if (finding.kind == Kind::divided) {
    return fmt::format("{}, and its critical path was divided between {} and {}.", took, part(0),
                       part(1));
  }
  if (finding.kind == Kind::mixed) {
    return fmt::format("{}, and no one cause stands out; the largest is {}.", took, part(0));
  }
  const auto& [bound, cost] = finding.bounds.front();
  const std::string share = percent(cost, finding.whole);
  if (bound == Bound::events) {
    return fmt::format("{}, and was mostly idle: it waited for events for {} of that.", took,
                       share);
  }
  if (bound == Bound::unknown) {
    return fmt::format("{}, and for {} of that it waited for a waker that was not seen.", took,
                       share);
  }
  return fmt::format(
      "{}, and was bound by {}: {} of its critical path{}.", took, words_for(bound).phrase, share,
      bound == Bound::hand_overs ? ", in " + counted(finding.count, "hand-over") : "");
}

std::string cpu_sentence(const Cells& cells, const Finding& finding, const std::string& took) {
  const double used = fraction(finding.bounds.front().second, finding.whole);
  const std::size_t processes = process_identities(cells.profile).distinct;
  const bool could_know_more = !cells.profile.run.switches;
  switch (finding.kind) {
    case Kind::computed:
      return fmt::format("{}, and was bound by computing.", took);
    case Kind::busy:
      return fmt::format("{}, and its {}{} kept {:.1f} CPUs busy{}.", took,
                         counted(finding.count, "thread"),
                         processes > 1 ? " in " + counted(processes, "process") : "", used,
                         could_know_more ? "; --switches shows which work held it up" : "");
    case Kind::starved:
      return fmt::format("{}, and often waited for a CPU: it had one for {:.0f}% of that.", took,
                         100 * used);
    case Kind::mostly_waited:
      return could_know_more ? fmt::format("{}. {}", took, kMostlyWaited)
                             : took + ", and mostly waited.";
    default:
      return fmt::format("{}, and computed for {:.0f}% of that{}.", took, 100 * used,
                         could_know_more ? "; --switches shows the rest" : "");
  }
}

std::string place_sentence(const Cells& cells, const Finding& finding) {
  const std::string_view whole = finding.is_of_path ? "the path" : "the CPU time";
  const SiteCost& first = finding.places.front();
  const std::string share = percent(first.cost, finding.whole);
  const std::string name = brief_name(cells, first.site.frame.function);
  switch (finding.kind) {
    case Kind::function:
      return fmt::format("{} of {} is in {}{}.", share, whole, site_text(cells, first.site),
                         finding.object.empty() ? "" : " on " + brief_object(finding.object));
    case Kind::functions:
      return fmt::format("{} of {} is in {}, and {} in {}.", share, whole,
                         site_text(cells, first.site),
                         percent(finding.places[1].cost, finding.whole),
                         site_text(cells, {finding.places[1].site.frame}));
    case Kind::flat:
      return fmt::format(
          "{} function {}: the largest, {}, has {} of {}.",
          finding.object.empty()
              ? "No"
              : "Most of it is in " + brief_object(finding.object) + ", where no",
          fraction(first.cost, finding.whole) < kLargeShare ? "stands out" : "clearly leads", name,
          share, whole);
    default:
      return "There are too few samples to say which function leads.";
  }
}

std::string sentence_of(const Cells& cells, const Finding& finding) {
  const Run& run = cells.profile.run;
  const std::string took =
      fmt::format(run.partial || !run.finished ? fmt::runtime("The recorded part took {}")
                                               : fmt::runtime("The run took {}"),
                  time_text(std::max<std::uint64_t>(to_microseconds(run.duration_ns), 1)));
  const std::string where =
      finding.places.empty() ? "" : ", in " + site_text(cells, finding.places.front().site);
  switch (finding.kind) {
    case Kind::deadlock:
      return fmt::format("The run ended in a deadlock of {}{}.", counted(finding.count, "thread"),
                         where);
    case Kind::too_short:
      return took + ", which is too short to say what it was bound by.";
    case Kind::stall:
      return fmt::format("The event loop of {} stalled for {} at {}{}.",
                         cells.profile.threads[finding.turn.thread].name,
                         time_text(to_microseconds(finding.turn.duration_ns)),
                         time_text(to_microseconds(finding.turn.start_ns)), where);
    case Kind::queue:
      return fmt::format("{} queued for {}, for {} in all{}.", counted(finding.count, "thread"),
                         finding.object.empty() ? "a lock" : finding.object,
                         time_text(finding.bounds.front().second.amount), where);
    case Kind::file: {
      const std::string size =
          size_text(static_cast<double>(finding.bytes) / static_cast<double>(finding.count));
      return fmt::format(
          "{} went into {} of {}{} on {}.", time_text(finding.bounds.front().second.amount),
          counted(finding.count, "call"), word_for_io(finding.operation),
          finding.bytes == 0 ? "" : ", of " + size + " each,", brief_object(finding.object));
    }
    default:
      return finding.kind <= Kind::mixed     ? bound_sentence(finding, took)
             : finding.kind <= Kind::starved ? cpu_sentence(cells, finding, took)
                                             : place_sentence(cells, finding);
  }
}

Json site_json(const Cells& cells, const OwnSite& site) {
  const Json frame = cells.frame_json(site.frame);
  return {
      {"function", frame["name"]},
      {"file", frame["file"]},
      {"line", frame["line"]},
      {"caller", site.caller == kNone ? Json() : Json(cells.profile.functions[site.caller].name)},
      {"call", site.call == kNone ? Json() : Json(cells.profile.functions[site.call].name)}};
}

Json share_json(const Cost& part, const Cost& whole) {
  const auto rounded = [](double share) { return std::round(share * 1e6) / 1e6; };
  const std::optional<double> error = share_error(part, whole);
  return {{"time", part.amount},
          {"share", whole.amount == 0 ? Json() : Json(rounded(fraction(part, whole)))},
          {"error", error ? Json(rounded(*error)) : Json()}};
}

const Metric& metric_of(const Finding& finding) {
  if (finding.kind == Kind::queue) return blocked_time();
  if (finding.kind == Kind::stall || finding.kind == Kind::file) return wall_time();
  return finding.is_of_path ? critical_time() : cpu_time();
}

Json finding_json(const Cells& cells, const Finding& finding) {
  Json row = {{"kind", kKinds.at(static_cast<std::size_t>(finding.kind))},
              {"sentence", sentence_of(cells, finding)},
              {"metric", metric_of(finding).word},
              {"bounds", Json::array()},
              {"places", Json::array()},
              {"object", or_null(finding.object)},
              {"count", or_null(finding.count)}};
  for (const auto& [bound, cost] : finding.bounds) {
    Json& one = row["bounds"].emplace_back(Json{{"bound", words_for(bound).word}});
    one.update(share_json(cost, finding.whole));
  }
  for (const SiteCost& place : finding.places) {
    row["places"]
        .emplace_back(site_json(cells, place.site))
        .update(share_json(place.cost, finding.whole));
  }
  if (finding.kind == Kind::stall) {
    row.update({{"thread", cells.profile.threads[finding.turn.thread].name},
                {"start", to_microseconds(finding.turn.start_ns)},
                {"duration", to_microseconds(finding.turn.duration_ns)}});
  }
  return row;
}

}  // namespace

std::string brief_name(const Cells& cells, FunctionId function) {
  if (function == kNone) return {};
  const std::string& name = cells.profile.functions[function].name;
  return cells.options.full_names ? name
                                  : shorten(printable(bare_name(name)), kLongestName, Keep::end);
}

std::string_view word_for_io(WaitKind kind) {
  return kind == WaitKind::reading ? "read" : kind == WaitKind::writing ? "write" : "fsync";
}

std::string site_text(const Cells& cells, const OwnSite& site) {
  std::string text = brief_name(cells, site.frame.function);
  if (site.frame.file != kNone) text += " at " + cells.place(site.frame.file, site.frame.line);
  if (site.caller != kNone) text += " (from " + brief_name(cells, site.caller) + ")";
  if (site.call != kNone) text += ", calling " + brief_name(cells, site.call);
  return text;
}

Json doing_json(const Cells& cells, const SiteCost& doing) {
  Json row = site_json(cells, doing.site);
  row["time"] = doing.cost.amount;
  return row;
}

std::string findings_text(const Cells& cells, const Findings& findings) {
  std::vector<std::string> sentences;
  sentences.reserve(findings.all.size());
  for (const Finding& finding : findings.all) sentences.push_back(sentence_of(cells, finding));
  return printable(fmt::to_string(fmt::join(sentences, " ")));
}

std::string next_command(const Cells& cells, const Findings& findings) {
  using Next = Findings::Next;
  const std::string file = shell_word(cells.options.file);
  const auto report = [&](std::string_view flags) {
    return fmt::format("callsift report {} {}", flags, file);
  };
  switch (findings.next) {
    case Next::annotate: {
      const std::string name = bare_name(cells.profile.functions[findings.function].name);
      return fmt::format("callsift annotate {} {}{}", file, name.starts_with('-') ? "-- " : "",
                         printable_command({name})) +
             (findings.all.back().is_of_path ? " --metric critical" : "");
    }
    case Next::tree:
      return report(findings.all.back().is_of_path ? "--top-down --metric critical" : "--top-down");
    case Next::path:
      return report("--metric critical");
    case Next::locks:
      return report("--locks");
    case Next::io:
      return report("--io");
    case Next::stalls:
      return report("--stalls");
    case Next::record_switches: {
      const std::string command = printable_command(cells.profile.run.command);
      const bool fits = !cells.profile.run.partial && display_width(command) <= 44;
      return fits ? "callsift record --switches -- " + command : "callsift record --switches ...";
    }
    default:
      return {};
  }
}

void add_json(const Cells& cells, const Findings& findings, Json& document) {
  Json& rows = document["findings"] = Json::array();
  for (const Finding& finding : findings.all) rows.push_back(finding_json(cells, finding));
  document["next"] = or_null(next_command(cells, findings));
}

}  // namespace callsift
