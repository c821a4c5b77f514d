// The view of the cache lines that threads share.
#include <fmt/format.h>

#include <set>

#include "profiler/analysis/sharing/remedy.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

constexpr std::size_t kUsesOnTerminal = 8;

std::string_view access_word(const LineUse& use) {
  return use.is_atomic ? "atomic" : use.writes ? "write" : "read";
}

std::string heading_of(const Profile& profile, const SharedLine& line, std::uint64_t whole_us) {
  std::set<ThreadId> threads;
  for (const LineUse& use : line.uses) threads.insert(use.thread);
  const Process& process = profile.processes[line.process];
  const std::uint64_t time_us = to_microseconds(line.time_ns);
  return fmt::format(
      "{} sharing in {}: {}, {} of CPU time, by {} on the line at {:#x}{}.",
      line.is_false ? "False" : "True", symbol_of(line), time_text(time_us),
      share_text(time_us, whole_us), counted(threads.size(), "thread"), line.address,
      profile.processes.size() > 1 ? fmt::format(" of {} ({})", process.name, process.pid) : "");
}

TextTable uses_table(const SharedLine& line, const Cells& cells) {
  TextTable table{{{"Time"},
                   {"Thread", ColumnKind::name},
                   {"TID"},
                   {"Bytes"},
                   {"Access", ColumnKind::name},
                   {"Data", ColumnKind::name},
                   {"Function", ColumnKind::name},
                   {"Source", ColumnKind::detail}}};
  for (const LineUse& use : line.uses) {
    const Thread& thread = cells.profile.threads[use.thread];
    const SourceFrame source = source_of(cells.profile, use);
    table.rows.push_back(
        {time_text(to_microseconds(use.time_ns)), thread.name, std::to_string(thread.tid),
         use.size == 1 ? std::to_string(use.offset)
                       : fmt::format("{}-{}", use.offset, use.offset + use.size - 1),
         std::string(access_word(use)), use.variable + use.member, cells.name(source.function),
         cells.place(source.file, source.line)});
  }
  return table;
}

Json use_json(const Cells& cells, const LineUse& use) {
  const Thread& thread = cells.profile.threads[use.thread];
  return {{"thread", thread.name},
          {"tid", thread.tid},
          {"offset", use.offset},
          {"size", use.size},
          {"access", access_word(use)},
          {"data", use.variable.empty() ? Json() : Json(use.variable + use.member)},
          {"time", to_microseconds(use.time_ns)},
          {"samples", use.samples},
          {"function", cells.frame_json(source_of(cells.profile, use))}};
}

}  // namespace

void print_text(const Cells& cells, const Sharing& sharing, std::ostream& out) {
  const Profile& profile = cells.profile;
  const ViewOptions& options = cells.options;
  const std::vector<SharedLine>& lines = sharing.lines;
  ViewOptions for_uses = options;
  if (options.limit != kAllRows) for_uses.limit = kUsesOnTerminal;
  for (const SharedLine& line : first_rows(lines, options.limit)) {
    print_paragraph(printable(heading_of(profile, line, cells.whole.amount)), out);
    print_rows(uses_table(line, cells), for_uses, out);
    print_paragraph(printable("Fix: " + remedy_for(profile, line)), out);
    out << '\n';
  }
  if (lines.empty()) {
    print_paragraph(
        fmt::format("No shared cache line was seen. A line is listed once {} samples show threads "
                    "using it at the same time, one of them writing.",
                    kFewestSamplesOnLine),
        out);
  } else if (lines.size() > options.limit) {
    print_paragraph(more_rows_text(lines.size() - options.limit), out);
  }
  const auto [located, no_access, overwritten, unclear] = sharing.decodings;
  print_paragraph(fmt::format("Samples with a data address: {}. At no access to memory: {}. Given "
                              "up: {} for an overwritten register, {} for unclear code.",
                              count_text(located), count_text(no_access), count_text(overwritten),
                              count_text(unclear)),
                  out);
}

void add_json(const Cells& cells, const Sharing& sharing, Json& document) {
  const Profile& profile = cells.profile;
  document["total"] = cells.whole.amount;
  const auto [located, no_access, overwritten, unclear] = sharing.decodings;
  document["decoded"] = {{"access", located},
                         {"no_access", no_access},
                         {"overwritten", overwritten},
                         {"unclear", unclear}};
  Json& rows = document["lines"] = Json::array();
  for (const SharedLine& line : first_rows(sharing.lines, cells.options.limit)) {
    Json uses = Json::array();
    for (const LineUse& use : line.uses) uses.push_back(use_json(cells, use));
    rows.push_back({{"kind", line.is_false ? "false" : "true"},
                    {"symbol", symbol_of(line)},
                    {"mapping", line.mapping},
                    {"address", fmt::format("{:#x}", line.address)},
                    {"pid", profile.processes[line.process].pid},
                    {"time", to_microseconds(line.time_ns)},
                    {"samples", line.samples},
                    {"fix", remedy_for(profile, line)},
                    {"uses", std::move(uses)}});
  }
}

}  // namespace callsift
