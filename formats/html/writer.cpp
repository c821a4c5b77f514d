// The JSON written here is described in html/page/data.d.ts.
#include "formats/html/writer.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <nlohmann/json.hpp>
#include <ostream>

#include "formats/html/page_tables.hpp"
#include "formats/html/page_text.hpp"
#include "model/identities.hpp"
#include "model/kernel_code.hpp"
#include "model/text/printable.hpp"
#include "model/timed_costs.hpp"

namespace callsift {
namespace {
using Json = nlohmann::json;

/// Events go by the first state that they add up, so the page's lanes know the series 0, 1 and 2.
std::uint32_t series_of(const Metric& part) {
  constexpr std::uint32_t kKernelSeries = 64;  // past every state
  if (part.mode == CpuMode::kernel) return kKernelSeries;
  return part.adds(State::counted) ? 0 : std::countr_zero(part.states);
}

/// With the two parts of CPU time, where the kernel is of interest.
std::vector<Metric> offered_metrics(const Profile& profile, const Metric& chosen) {
  std::vector<Metric> metrics = metrics_of(profile);
  const auto is_kernels = [](const Function& function) {
    return has_kernel_mark(function.name) || function.name == kInKernelLabel;
  };
  if (!profile.import &&
      (chosen.is_part_of_cpu() || std::ranges::any_of(profile.functions, is_kernels))) {
    metrics.insert(metrics.begin() + 1, {user_time(), kernel_time()});
  }
  if (std::ranges::count(metrics, chosen) == 0) metrics.push_back(chosen);  // none was selected
  return metrics;
}

/// Those that have a series of events each.
std::vector<Metric> parts_of(const Profile& profile, const std::vector<Metric>& offered) {
  std::vector<Metric> parts = separate_metrics_of(profile);
  if (std::ranges::any_of(offered, &Metric::is_part_of_cpu)) {
    parts.front() = user_time();
    parts.push_back(kernel_time());
  }
  return parts;
}

template <typename Rows, typename Cell>
Json column(const Rows& rows, const Cell& cell) {
  Json cells = Json::array();
  for (const auto& row : rows) cells.push_back(std::invoke(cell, row));
  return cells;
}

Json texts(const std::vector<std::string>& all) { return column(all, printable); }

Json metric_json(const std::vector<Metric>& parts, const Metric& metric) {
  Json series = Json::array();
  for (const Metric& part : parts) {
    if (metric.is_part_of_cpu() && part.mode != metric.mode) continue;
    if ((part.states & metric.states) != 0) series.push_back(series_of(part));
  }
  return {{"word", printable(metric.word)},
          {"title", printable(metric.title)},
          {"unit", printable(metric.unit.word)},
          {"series", series}};
}

Json calls_json(const PageTree& tree, const std::vector<PageEvent>& events) {
  return {{"functions",
           {{"name", column(tree.functions, &PageFunction::name)},
            {"module", column(tree.functions, &PageFunction::module)},
            {"source", column(tree.functions, &PageFunction::source)}}},
          {"nodes",
           {{"caller", column(tree.calls.nodes, &Stack::caller)},
            {"callee", column(tree.calls.nodes, &Stack::location)}}},
          {"events",
           {{"series", column(events, &PageEvent::series)},
            {"node", column(events, &PageEvent::node)},
            {"thread", column(events, &PageEvent::thread)},
            {"start", column(events, &PageEvent::start_us)},
            {"span", column(events, [](const PageEvent& e) { return e.end_us - e.start_us; })},
            {"amount", column(events, [](const PageEvent& e) { return e.cost.amount; })},
            {"samples", column(events, [](const PageEvent& e) { return e.cost.samples; })}}}};
}

Json threads_json(const Profile& profile) {
  const Identities pids = process_identities(profile);
  const Identities tids = thread_identities(profile);
  return column(profile.threads, [&](const Thread& thread) {
    const Process& process = profile.processes[thread.process];
    return Json{{"name", printable(thread.name)},
                {"tid", tids.labels[&thread - profile.threads.data()]},
                {"process", printable(process.name)},
                {"pid", pids.labels[thread.process]},
                {"start", to_microseconds(thread.start_ns)},
                {"end", to_microseconds(thread.end_ns)}};
  });
}

Json stacks_json(const Profile& profile) {
  std::uint64_t walked = 0;
  std::uint64_t complete = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::running) continue;
    if (sample.end != StackEnd::not_walked) walked += sample.count;
    if (sample.end == StackEnd::root) complete += sample.count;
  }
  return {{"walked", walked}, {"complete", complete}};
}

/// Within a script element only `<` can end the text, and JSON has it only in strings.
void write_page(const Json& data, std::ostream& out) {
  const std::string json = data.dump();
  out << kPageBeforeData;
  std::string_view rest = json;
  for (std::size_t found = 0; (found = rest.find('<')) != std::string_view::npos;) {
    out << rest.substr(0, found) << "\\u003c";
    rest.remove_prefix(found + 1);
  }
  out << rest << kPageAfterData;
}

}  // namespace

void write_html(const Profile& profile, const ExportOptions& options, std::ostream& out) {
  const Metric& metric = options.metric;
  PageTree tree;
  const std::vector<std::uint32_t> nodes = tree.add(profile, PageTree::Match::by_definition);
  std::vector<PageEvent> events;
  std::uint64_t begin = profile.threads.empty() ? 0 : std::numeric_limits<std::uint64_t>::max();
  std::uint64_t end = 0;
  for (const Thread& thread : profile.threads) {
    begin = std::min(begin, to_microseconds(thread.start_ns));
    end = std::max(end, to_microseconds(thread.end_ns));
  }
  const std::vector<Metric> metrics = offered_metrics(profile, metric);
  const std::vector<Metric> parts = parts_of(profile, metrics);
  for (const Metric& part : parts) {
    for (const TimedCost& cost : timed_costs(profile, part)) {
      events.push_back({series_of(part),
                        nodes[cost.sample->stack],
                        cost.sample->thread,
                        to_microseconds(cost.start_ns),
                        to_microseconds(cost.end_ns),
                        {cost.amount, cost.sample->count}});
      begin = std::min(begin, events.back().start_us);
      end = std::max(end, events.back().end_us);
    }
  }
  join_close_events(events, end - std::min(begin, end));

  Json data = calls_json(tree, events);
  data.update(
      {{"kind", "profile"},
       {"title", printable_command(profile.run.command)},
       {"notes", texts(wording_of(profile.notes))},
       {"metrics", column(metrics, [&](const Metric& one) { return metric_json(parts, one); })},
       {"metric", printable(metric.word)},
       {"duration", to_microseconds(profile.run.duration_ns)},
       {"begin", begin},
       {"end", end},
       {"frequency", profile.run.frequency_hz},
       {"stacks", stacks_json(profile)},
       {"threads", threads_json(profile)}});
  write_page(data, out);
}

void write_html(const HtmlComparison& comparison, std::ostream& out) {
  PageTree tree;
  std::vector<PageEvent> events;
  const auto add_side = [&](std::uint32_t series, std::span<const Profile> profiles) {
    for (const Profile& profile : profiles) {
      const std::vector<std::uint32_t> nodes = tree.add(profile, PageTree::Match::by_name);
      for (const StackCost& entry : stack_costs(profile, comparison.metric)) {
        events.push_back({.series = series, .node = nodes[entry.stack], .cost = entry.cost});
      }
    }
  };
  add_side(1, comparison.after);  // first, so that sources are given as they are now
  add_side(0, comparison.before);
  join_close_events(events, 0);

  Json data = calls_json(tree, events);
  data.update({{"kind", "comparison"},
               {"title", printable(comparison.title)},
               {"facts", column(comparison.facts,
                                [](const auto& fact) {
                                  return texts({fact.first, fact.second});
                                })},
               {"notes", texts(comparison.notes)},
               {"metric", metric_json({comparison.metric}, comparison.metric)},
               {"runs", {comparison.before.size(), comparison.after.size()}},
               {"normalize", comparison.normalize},
               {"verdicts", column(comparison.verdicts,
                                   [](const HtmlVerdict& row) {
                                     return Json{printable_name(row.function), row.self_interval,
                                                 row.total_interval, row.verdict};
                                   })},
               {"significant", column(comparison.significant, printable_name)}});
  write_page(data, out);
}

void write_html(const HtmlSpeedUp& curve, std::ostream& out) {
  const auto point_json = [](const SpeedUpPoint& point) {
    return Json{{"threads", point.threads},
                {"speedUp", point.speed_up},
                {"low", point.low},
                {"high", point.high}};
  };
  const auto table_json = [](const HtmlTable& table) {
    return Json{{"title", printable(table.title)},
                {"headings", texts(table.headings)},
                {"rows", column(table.rows, texts)}};
  };
  write_page({{"kind", "speed-up"},
              {"title", printable(curve.title)},
              {"notes", texts(curve.notes)},
              {"points", column(curve.points, point_json)},
              {"tables", column(curve.tables, table_json)}},
             out);
}

}  // namespace callsift
