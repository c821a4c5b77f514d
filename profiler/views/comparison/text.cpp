// Prints the result of `diff` or `compare` for people: on a terminal, or as a pull request's
// comment.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "profiler/views/comparison/result.hpp"
#include "profiler/views/output/markdown.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {
namespace {

std::string whole_text(const ComparisonResult& result) {
  const Change& whole = result.difference.whole;
  if (result.comparison.normalize) return "Shares of each run's whole are compared.";
  const std::string interval =
      whole.before > 0 ? fmt::format(" Its 95% interval is {}.", interval_text(whole)) : "";
  if (whole.growth == 0) return "The whole is the same." + interval;
  return fmt::format("{} whole {} by {}{}, which is {} the noise.{}",
                     result.comparison.speed ? "At equal CPU speed, the" : "The",
                     whole.growth > 0 ? "grew" : "fell", result.amount(std::abs(whole.growth)),
                     whole.before > 0 ? " (" + percent_text(whole.growth, whole.before) + ')' : "",
                     whole.significant ? "beyond" : "within", interval);
}

void print_diff_text(const ComparisonResult& result, std::ostream& out) {
  const auto say = [&](const std::string& text) { print_paragraph(printable(text), out); };
  const Difference& difference = result.difference;
  for (const std::size_t side : {0, 1}) {
    say(fmt::format("{} {}: {}, in {}", result.comparison.metric.title, kSides.at(side),
                    result.amount(side == 0 ? difference.whole.before : difference.whole.after),
                    result.side_text(side)));
  }
  say(whole_text(result));
  if (difference.wall) {
    const Headline wall = result.headlines(printable).back();
    say(fmt::format("{} went from {} to {} ({}{}). Its 95% interval is {}.", wall.title,
                    wall.before, wall.after, percent_text(wall.change.growth, wall.change.before),
                    result.comparison.speed ? " at equal speed" : "", interval_text(wall.change)));
  }
  print_notes(result.notes, out);
  out << '\n';
  print_rows(result.function_table(false), result.options, out);
  out << '\n';
  const auto changed = std::ranges::count_if(difference.functions, &FunctionChange::significant);
  say(changed == 0 ? "No function changed beyond the noise."
                   : counted(changed, "function") + " changed beyond the noise (*).");
  say(result.noise_text());
  out << '\n';
  print_verdict(result.verdict(), result.reason(printable), out);
  for (const std::string& warning : wording_of(result.wall_warnings())) {
    say("WARNING: " + warning);
  }
}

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
  for (const std::string& warning : wording_of(result.wall_warnings())) {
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

void print_markdown(const ComparisonResult& result, std::ostream& out) {
  print_markdown_verdict(result.verdict(), result.reason(code_span), out);
  for (const std::string& warning : wording_of(result.wall_warnings())) {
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
  print_markdown_notes(wording_of(result.notes), out);
}

}  // namespace

void show(const ComparisonResult& result, std::ostream& out) {
  switch (result.options.form) {
    case OutputForm::text:
      return (result.plan ? print_compare_text : print_diff_text)(result, out);
    case OutputForm::json:
      return print_json(result, out);
    case OutputForm::markdown:
      return print_markdown(result, out);
    case OutputForm::csv:
      print_csv(result, out);
      print_notes(joined(result.notes, result.wall_warnings()), std::cerr);
  }
}

}  // namespace callsift
