#include "profiler/cli/comparison/delivery.hpp"

#include <fmt/format.h>

#include <iostream>

#include "formats/html/writer.hpp"
#include "model/text/printable.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/os/staged_file.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {
namespace {

std::string page_title(const ComparisonResult& result) {
  if (result.plan) return result.side_text(0) + " → " + result.side_text(1);
  const auto side = [](const std::vector<std::string>& files) {
    return files.size() == 1 ? files[0] : fmt::format("{} and {} more", files[0], files.size() - 1);
  };
  return side(result.before_files) + " → " + side(result.after_files);
}

void write_page(const ComparisonResult& result, const std::string& path) {
  const Progress progress("Writing " + path);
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
  if (std::string warning = result.wall_warning(); !warning.empty()) page.notes.push_back(warning);
  page.notes.push_back(result.noise_text("A coloured change"));
  if (holds_only_calls(comparison.before.front())) {
    page.notes.emplace_back("Callgrind files hold no stacks, so this page has self costs only.");
  }
  page.notes.insert(page.notes.end(), result.notes.begin(), result.notes.end());
  for (const FunctionChange& row : result.difference.functions) {
    if (row.significant()) page.significant.push_back(row.name);
    page.verdicts.push_back({row.name, result.interval_cell(row.self),
                             result.interval_cell(row.total), std::string(word_of(row.verdict()))});
  }
  write_file(path, [&](std::ostream& out) { write_html(page, out); });
}

}  // namespace

std::vector<Flag> with_delivery_flags(std::vector<Flag> own, Flag limit) {
  own.insert(own.end(), {{"output,o", "PAGE",
                          "also write a web page, coloured by change; its name ends in .html"},
                         std::move(limit),
                         full_names_flag(),
                         json_flag()});
  return with_form_flags(std::move(own));
}

Delivery chosen_delivery(const Syntax& syntax, const Arguments& arguments) {
  Delivery delivery{chosen_form(syntax, arguments),
                    arguments.value("output"),
                    {.metric = chosen_metric(arguments),
                     .limit = chosen_limit(arguments),
                     .full_names = arguments.has("full-names")}};
  if (!arguments.has("limit") && delivery.form != OutputForm::text) {
    delivery.options.limit = delivery.form == OutputForm::markdown ? kBriefRows : kAllRows;
  }
  if (const std::optional<std::string>& page = delivery.page) {
    if (!page->ends_with(".html") && !page->ends_with(".htm")) {
      throw_usage_error(syntax.command, "-o writes a web page, so its name must end in .html");
    }
    const StagedFile trial(*page);
  }
  return delivery;
}

int deliver(const ComparisonResult& result, const Delivery& delivery) {
  if (delivery.page && result.has_runs()) write_page(result, *delivery.page);
  switch (delivery.form) {
    case OutputForm::text:
      (result.plan ? print_compare_text : print_diff_text)(result, std::cout);
      break;
    case OutputForm::json:
      print_json(result, std::cout);
      break;
    case OutputForm::markdown:
      print_markdown(result, std::cout);
      break;
    case OutputForm::csv:
      print_csv(result, std::cout);
      print_notes(result.notes, std::cerr);
      if (const std::string warning = result.wall_warning(); !warning.empty()) {
        print_notes({warning}, std::cerr);
      }
  }
  return exit_status(result.gate, result.verdict(), delivery.form);
}

}  // namespace callsift
