#include <cmath>
#include <nlohmann/json.hpp>

#include "profiler/cli/diff_output.hpp"
#include "profiler/cli/report_document.hpp"

namespace callsift {
namespace {

/// One run's costs are whole numbers, as they are in a report; a mean may not be.
Json number_json(double value) {
  const bool is_whole = value == std::round(value) && std::abs(value) < 0x1p62;
  return is_whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

Json change_json(const Change& change) {
  return {{"before", number_json(change.before)},
          {"after", number_json(change.after)},
          {"change", number_json(change.growth)},
          {"p_value", change.p_value},
          {"significant", change.significant}};
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

void print_diff_json(const DiffResult& result, const ReportOptions& options, std::ostream& out) {
  const MetricNames names = names_of(result.comparison.before.front(), options.metric);
  Json document = {{"schema", kJsonSchema},
                   {"unit", names.unit},
                   {"metric", names.word},
                   {"before_files", result.before_files},
                   {"after_files", result.after_files},
                   {"normalized", result.comparison.normalize},
                   {"comparisons", result.difference.comparisons},
                   {"notes", result.notes},
                   {"regression", result.fail_above ? Json(result.fails()) : Json()},
                   {"whole", change_json(result.difference.whole)}};
  Json& rows = document["functions"] = Json::array();
  for (const FunctionChange& row : result.difference.functions) {
    if (rows.size() == options.limit) break;
    const bool regressed = result.regressed(row.self) || result.regressed(row.total);
    rows.push_back({{"name", row.name},
                    {"before", number_json(row.self.before)},
                    {"after", number_json(row.self.after)},
                    {"significant", row.significant()},
                    {"regression", result.fail_above ? Json(regressed) : Json()},
                    {"self", change_json(row.self)},
                    {"total", change_json(row.total)},
                    {"file", or_null(row.file)},
                    {"line", row.line == 0 ? Json() : Json(row.line)},
                    {"module", or_null(row.module)}});
  }
  print_document(document, out);
}

}  // namespace callsift
