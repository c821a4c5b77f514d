// Writes one HTML page that works offline: of a profile, of a change, or of a speed-up curve.
// Any text may be any bytes; the page shows it as text.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "formats/exports.hpp"

namespace callsift {

/// A flame graph, a table of functions and a timeline. The page holds every recorded metric, and
/// opens on the chosen one. The profile must be named, and its samples not merged.
void write_html(const Profile& profile, const ExportOptions& options, std::ostream& out);

/// Text that is ready to show.
struct HtmlVerdict {
  std::string function;
  std::string self_interval;
  std::string total_interval;
  std::string verdict;
};

struct HtmlComparison {
  /// Named profiles, at least one on each side. Several on a side are averaged. Functions match by
  /// name alone, so rename them first to match them in another way.
  std::span<const Profile> before;
  std::span<const Profile> after;
  std::string title;  // "old.callsift → new.callsift"
  Metric metric = cpu_time();
  bool normalize = false;  // compare shares of each side's total
  /// Names of the functions whose change exceeds the noise. Only these are coloured.
  std::vector<std::string> significant;
  std::vector<HtmlVerdict> verdicts;
  std::vector<std::pair<std::string, std::string>> facts;  // each with its label, for the header
  std::vector<std::string> notes;                          // the profiles' own are not shown
};

/// The flame graph and the table, with growth in red and shrinkage in blue.
void write_html(const HtmlComparison& comparison, std::ostream& out);

struct SpeedUpPoint {
  double threads = 1;
  double speed_up = 1;  // against the first point, which the ideal line goes through
  double low = 1;       // its interval; both equal `speed_up` if there is none
  double high = 1;
};

/// Text that is ready to show. Columns whose cells begin with digits are aligned to the right.
struct HtmlTable {
  std::string title;
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
};

struct HtmlSpeedUp {
  std::string title;                 // the command that was measured
  std::vector<SpeedUpPoint> points;  // at least one, by rising thread count
  std::vector<HtmlTable> tables;     // shown below the plot
  std::vector<std::string> notes;
};

/// A plot of speed-up against threads, with its intervals and the ideal line.
void write_html(const HtmlSpeedUp& curve, std::ostream& out);

}  // namespace callsift
