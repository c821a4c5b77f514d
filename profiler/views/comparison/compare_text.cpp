// Prints the result of `callsift compare` for people.
#include <ostream>

#include "model/text/printable.hpp"
#include "profiler/views/comparison/result.hpp"
#include "profiler/views/report/cells.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {

void print_compare_text(const ComparisonResult& result, std::ostream& out) {
  print_paragraph(result.side_text(0), out, "Before: ");
  print_paragraph(result.side_text(1), out, "After:  ");
  if (result.has_runs()) print_paragraph(plan_text(result.plan->series, "command"), out);
  out << '\n';
  if (result.has_runs()) {
    print_table(headline_table(result.headlines(printable)), terminal_of(out), out);
    out << '\n';
  }
  print_verdict(result.verdict(), result.reason(printable), out);
  if (const std::string warning = result.wall_warning(); !warning.empty()) {
    print_paragraph(warning, out);
  }
  if (TextTable table = result.function_table(true); !table.rows.empty()) {
    out << "\nFunctions that account for the change:\n";
    print_rows(std::move(table), result.options, out);
    print_paragraph(result.noise_text(), out);
  } else if (result.has_runs()) {
    print_paragraph("No function stands out.", out);
  }
  print_notes(result.notes, out);
}

}  // namespace callsift
