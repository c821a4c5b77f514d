// Prints the result of `diff` or `compare` as a pull request's comment.
#include <fmt/format.h>

#include <ostream>

#include "model/text/quantities.hpp"
#include "profiler/views/comparison/result.hpp"
#include "profiler/views/output/markdown.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {

void print_markdown(const ComparisonResult& result, std::ostream& out) {
  print_markdown_verdict(result.verdict(), result.reason(code_span), out);
  if (const std::string warning = result.wall_warning(); !warning.empty()) {
    out << "> **Warning:** " << warning << "\n\n";
  }
  if (const std::vector<Headline> headlines = result.headlines(code_span); !headlines.empty()) {
    print_markdown_table(headline_table(headlines), out);
  }
  out << fmt::format(
      "Before: {}. After: {}.{}\n\n", code_span(result.side_text(0)),
      code_span(result.side_text(1)),
      result.plan && result.has_runs() ? ' ' + plan_text(result.plan->series, "command") : "");
  if (TextTable table = result.function_table(true); !table.rows.empty()) {
    const std::size_t all = table.rows.size();
    table.rows.resize(std::min(all, result.options.limit));
    print_markdown_table(table, out);
    if (all > table.rows.size()) out << "And " << count_text(all - table.rows.size()) << " more. ";
    out << result.noise_text() << "\n\n";
  } else if (result.has_runs()) {
    out << "No function stands out.\n\n";
  }
  print_markdown_notes(result.notes, out);
}

}  // namespace callsift
