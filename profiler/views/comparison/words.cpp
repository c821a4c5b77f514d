#include "profiler/views/comparison/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>
#include <ostream>

namespace callsift {
namespace {

std::string unsigned_percent(double growth, double whole) {
  return fmt::format("{:.1f}%", 100 * std::abs(growth) / whole);
}

std::string growth_text(const Headline& headline, double threshold) {
  const Change& change = headline.change;
  if (change.before == 0) return fmt::format("{} grew from nothing.", headline.title);
  return fmt::format("{} grew by {}, which is over {}.", headline.title,
                     unsigned_percent(change.growth, change.before), threshold_text(threshold));
}

const Headline& worst_of(std::span<const Headline> headlines) {
  return *std::ranges::max_element(headlines, {},
                                   [](const Headline& one) { return one.change.gravity(); });
}

}  // namespace

Headline time_headline(std::string title, const Change& change) {
  return {std::move(title), change, time_text(std::llround(change.before)),
          time_text(std::llround(change.after))};
}

std::string percent_text(double growth, double whole) {
  return whole > 0 ? fmt::format("{:+.1f}%", 100 * growth / whole) : "-";
}

std::string interval_text(const Change& change) {
  if (change.before == 0) return "-";
  return fmt::format("{} to {}", percent_text(change.interval.low, change.before),
                     percent_text(change.interval.high, change.before));
}

std::string threshold_text(double threshold) { return fmt::format("{:g}%", 100 * threshold); }

std::string loud_word(Verdict verdict) {
  const std::string word(word_of(verdict));
  return verdict == Verdict::not_slower ? word : boost::to_upper_copy(word);
}

TextTable headline_table(std::span<const Headline> headlines) {
  TextTable table{{{"", ColumnKind::label},
                   {"Before"},
                   {"After"},
                   {"Change"},
                   {"95% interval"},
                   {"Verdict", ColumnKind::label}}};
  for (const auto& [title, change, before, after] : headlines) {
    table.rows.push_back({title, before, after, percent_text(change.growth, change.before),
                          interval_text(change), std::string(word_of(change.verdict))});
  }
  return table;
}

std::string detectable_text(const Change& change) {
  if (change.before == 0) return {};
  return fmt::format(" The smallest change that these runs could have found is {}.",
                     unsigned_percent(change.detectable, change.before));
}

std::string more_runs_text(const Change& change) {
  if (!change.more_runs) return "No number of runs is likely to settle it: raise the threshold.";
  return fmt::format("About {} on each side would settle it.",
                     counted(*change.more_runs, "more run"));
}

std::string reason_text(std::span<const Headline> headlines, double threshold) {
  const Headline& worst = worst_of(headlines);
  const Change& change = worst.change;
  if (change.verdict == Verdict::slower) {
    return growth_text(worst, threshold) + detectable_text(change);
  }
  if (change.verdict == Verdict::cannot_tell) {
    return fmt::format("{} may or may not have grown by over {}.{} {}", worst.title,
                       threshold_text(threshold), detectable_text(change), more_runs_text(change));
  }
  const std::string moved =
      change.significant
          ? fmt::format("{} {} by {}. ", worst.title, change.growth < 0 ? "fell" : "grew",
                        unsigned_percent(change.growth, change.before))
          : "";
  std::string titles;
  for (const Headline& one : headlines) titles += (titles.empty() ? "" : ", ") + one.title;
  return fmt::format("{}Growth of over {} is ruled out ({}).{}", moved, threshold_text(threshold),
                     titles, detectable_text(change));
}

void print_verdict(Verdict verdict, const std::string& reason, std::ostream& out) {
  print_paragraph(printable(fmt::format("Verdict: {}. {}", loud_word(verdict), reason)), out);
}

void print_markdown_verdict(Verdict verdict, const std::string& reason, std::ostream& out) {
  out << fmt::format("### callsift: {}\n\n{}\n\n", loud_word(verdict), reason);
}

}  // namespace callsift
