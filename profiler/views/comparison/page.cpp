// Writes the result of `diff` or `compare` as a web page.
#include <fmt/format.h>

#include "formats/html/writer.hpp"
#include "model/notes/make_note.hpp"
#include "profiler/views/comparison/result.hpp"

namespace callsift {
namespace {

std::string page_title(const ComparisonResult& result) {
  if (result.plan) return result.side_text(0) + " → " + result.side_text(1);
  const auto side = [](const std::vector<std::string>& files) {
    return files.size() == 1 ? files[0] : fmt::format("{} and {} more", files[0], files.size() - 1);
  };
  return side(result.files[0]) + " → " + side(result.files[1]);
}

}  // namespace

void print_html(const ComparisonResult& result, std::ostream& out) {
  const Comparison& comparison = result.comparison;
  HtmlComparison page{.before = comparison.before,
                      .after = comparison.after,
                      .title = page_title(result),
                      .metric = comparison.metric,
                      .normalize = comparison.normalize,
                      .facts = {{"Verdict", loud_word(result.verdict())}},
                      .notes = {result.reason(printable)}};
  if (result.difference.wall) {
    const Headline wall = result.headlines(printable).back();
    page.facts.emplace_back(wall.title,
                            fmt::format("{} → {} ({})", wall.before, wall.after,
                                        percent_text(wall.change.growth, wall.change.before)));
  }
  page.notes = joined(page.notes, wording_of(result.wall_warnings()));
  page.notes.push_back(result.noise_text("A coloured change"));
  if (holds_only_calls(comparison.before.front())) {
    page.notes.push_back(wording_of(make_note("page_of_self_costs")));
  }
  page.notes = joined(page.notes, wording_of(result.notes));
  for (const FunctionChange& row : result.difference.functions) {
    if (row.significant()) page.significant.push_back(row.name);
    page.verdicts.push_back({row.name, result.interval_cell(row.self),
                             result.interval_cell(row.total), std::string(word_of(row.verdict()))});
  }
  write_html(page, out);
}

}  // namespace callsift
