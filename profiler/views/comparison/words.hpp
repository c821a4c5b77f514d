// What `diff`, `compare` and `stat` say alike of the costs that they judge as wholes.
#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

#include "profiler/analysis/comparison/change.hpp"
#include "profiler/views/output/json_document.hpp"
#include "profiler/views/output/text_table.hpp"

namespace callsift {

struct Headline {
  std::string title;  // "CPU time"
  Change change;
  std::string before;  // its means, with their unit
  std::string after;
};

/// `change` is in microseconds.
Headline time_headline(std::string title, const Change& change);

/// `growth` as a share of `whole`: "+10.2%". Of nothing, it is "-".
std::string percent_text(double growth, double whole);
std::string interval_text(const Change& change);  // "+6.0% to +14.4%", of what it was
std::string threshold_text(double threshold);     // "5%"

/// In capitals, unless all is well.
std::string loud_word(Verdict verdict);

TextTable headline_table(std::span<const Headline> headlines);

/// Sentences on why these have their worst verdict, and on what the runs could have found.
std::string reason_text(std::span<const Headline> headlines, double threshold);

/// A space, and a sentence on the smallest growth that could have been found. Empty if it was 0.
std::string detectable_text(const Change& change);
/// A sentence on what would settle a *cannot tell*.
std::string more_runs_text(const Change& change);

/// The change's amounts are divided by `unit`.
Json change_json(const Change& change, double unit = 1);

void print_verdict(Verdict verdict, const std::string& reason, std::ostream& out);
/// `reason` is Markdown already.
void print_markdown_verdict(Verdict verdict, const std::string& reason, std::ostream& out);

}  // namespace callsift
