#include "profiler/views/report/cells.hpp"

#include <fmt/format.h>

#include "model/text/printable.hpp"
#include "model/text/quantities.hpp"
#include "model/text/short_names.hpp"
#include "profiler/analysis/costs/sampling_error.hpp"

namespace callsift {

Row Cells::cost(const Cost& cost) const {
  const std::optional<double> error = share_error(cost, whole);
  return {amount(cost.amount), share_text(cost.amount, whole.amount),
          error ? fmt::format("{:.1f}", 100 * *error) : ""};
}

std::string Cells::amount(std::uint64_t amount) const {
  return profile.import ? count_text(amount) : amount_text(amount, options.metric);
}

std::string Cells::name(FunctionId function) const {
  if (function == kNone) return {};
  const std::string& full = profile.functions[function].name;
  return options.full_names ? full : short_name(full);
}

std::string Cells::place(FileId file, std::uint32_t line) const {
  if (file == kNone) return {};
  const std::string_view base = base_name(profile.files[file]);
  return line == 0 ? std::string(base) : fmt::format("{}:{}", base, line);
}

std::string Cells::source(FunctionId function) const {
  return place(profile.functions[function].file, profile.functions[function].line);
}

std::string Cells::module(FunctionId function) const {
  const ModuleId id = profile.functions[function].module;
  return id == kNone ? "" : std::string(base_name(profile.modules[id].path));
}

std::vector<Column> cost_columns(std::string title) {
  return {{std::move(title)}, {"%"}, {"±", ColumnKind::aside}};
}

void print_rows(TextTable table, const ReportOptions& options, std::ostream& out) {
  if (table.rows.empty()) return print_paragraph("None was recorded.", out);
  const std::size_t all = table.rows.size();
  if (all > options.limit) table.rows.resize(options.limit);
  Terminal terminal = terminal_of(out);
  if (options.full_names) terminal.columns.reset();
  print_table(std::move(table), terminal, out);
  if (all > options.limit) {
    print_paragraph(
        fmt::format("... and {} more; --limit 0 shows all.", count_text(all - options.limit)), out);
  }
}

}  // namespace callsift
