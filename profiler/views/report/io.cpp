// The view of I/O: each file, pipe and peer with its calls, bytes, times and callers.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "profiler/views/report/answer/findings.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

constexpr std::size_t kWithCallers = 5;
constexpr std::size_t kCallersShown = 2;

// A pipe's number says little without those who used it.
std::string name_of(const Cells& cells, const IoCost& cost) {
  if (!cost.name.ends_with(']') || cells.profile.processes.size() == 1) return cost.name;
  const std::string& first = cells.profile.processes[*cost.processes.begin()].program();
  return fmt::format("{} in {}{}", cost.name, first,
                     cost.processes.size() > 1 ? " and others" : "");
}

std::string remark_on(const IoCost& cost) {
  const std::uint64_t calls = cost.calls.value_or(0);
  if (cost.has_tiny_calls()) {
    return fmt::format(
        "many tiny calls, of {} each",
        size_text(static_cast<double>(cost.bytes.value_or(0)) / static_cast<double>(calls)));
  }
  if (cost.kind != WaitKind::syncing || calls == 0) return {};
  return fmt::format("{} of {} each", counted(calls, "call"),
                     time_text(std::max<std::uint64_t>(cost.time() / calls, 1)));
}

void print_callers(const Cells& cells, const IoCost& cost, std::ostream& out) {
  const std::string remark = remark_on(cost);
  out << '\n';
  print_paragraph(printable(fmt::format("{} {}{}{}", word_for_io(cost.kind), name_of(cells, cost),
                                        remark.empty() ? "" : ": ", remark)),
                  out);
  for (const IoCaller& caller : first_rows(cost.callers, kCallersShown)) {
    if (caller.waited * 20 <= cost.time() && caller.calls * 20 < cost.calls.value_or(1)) continue;
    cells.print_stack(caller.waited * 4 >= cost.time() / 2 ? time_text(caller.waited)
                                                           : counted(caller.calls, "call"),
                      caller.stack, out);
  }
}

}  // namespace

void print_text(const Cells& cells, const IoCosts& costs, std::ostream& out) {
  if (costs.empty()) return print_paragraph("No call on a file, a pipe or a socket was seen.", out);
  TextTable table{{{"Waited"},
                   {"In calls"},
                   {"Calls"},
                   {"Bytes"},
                   {"Call", ColumnKind::label},
                   {"File, pipe or peer", ColumnKind::detail}}};
  for (const IoCost& cost : costs) {
    const std::string about = cost.inside ? "" : "~";
    table.rows.push_back({time_text(cost.waited), cost.inside ? time_text(*cost.inside) : "",
                          cost.calls ? about + count_text(*cost.calls) : "",
                          cost.bytes.value_or(0) != 0
                              ? about + size_text(static_cast<double>(cost.bytes.value_or(0)))
                              : "",
                          std::string(word_for_io(cost.kind)), name_of(cells, cost)});
  }
  out << "I/O by file, pipe and peer:\n";
  print_rows(std::move(table), cells.options, out);
  if (std::ranges::none_of(costs, [](const IoCost& cost) { return cost.calls.has_value(); })) {
    print_paragraph(
        "Calls and bytes are counted only where `callsift record` can enter the program.", out);
  }
  for (const IoCost& cost : first_rows(costs, std::min(kWithCallers, cells.options.limit))) {
    if (!cost.callers.empty() && cost.time() * 50 >= costs.front().time())
      print_callers(cells, cost, out);
  }
}

void add_json(const Cells& cells, const IoCosts& costs, Json& document) {
  Json& rows = document["io"] = Json::array();
  for (const IoCost& cost : first_rows(costs, cells.options.limit)) {
    Json row = {{"name", cost.name},
                {"operation", word_for_io(cost.kind)},
                {"time", cost.waited},
                {"time_in_calls", or_null(cost.inside)},
                {"calls", or_null(cost.calls)},
                {"bytes", or_null(cost.bytes)},
                {"exact", cost.inside.has_value()},
                {"tiny", cost.has_tiny_calls()},
                {"pids", Json::array()},
                {"callers", Json::array()}};
    for (const ProcessId process : cost.processes)
      row["pids"].push_back(cells.profile.processes[process].pid);
    for (const IoCaller& caller : cost.callers) {
      Json& one = row["callers"].emplace_back(
          Json{{"time", caller.waited}, {"calls", caller.calls}, {"bytes", caller.bytes}});
      one.update(cells.stack_json(caller.stack));
    }
    rows.push_back(std::move(row));
  }
}

}  // namespace callsift
