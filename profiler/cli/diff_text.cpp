#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "formats/printable.hpp"
#include "profiler/cli/diff_output.hpp"
#include "profiler/cli/report_cells.hpp"
#include "profiler/cli/short_names.hpp"
#include "profiler/cli/wording.hpp"

namespace callsift {
namespace {

class DiffPrinter {
 public:
  DiffPrinter(const DiffResult& result, const ReportOptions& options, std::ostream& out)
      : result_(result),
        whole_(result.difference.whole),
        cells_{result.comparison.before.front(), options},
        out_(out) {}

  void print_sides() {
    const std::string_view title = names_of(cells_.profile, cells_.options.metric).title;
    const auto print_side = [&](std::string_view side, const std::vector<std::string>& files,
                                double whole) {
      const std::string source =
          files.size() == 1 ? files.front() : fmt::format("the mean of {} runs", files.size());
      say(fmt::format("{} {}: {}, in {}", title, side, amount(whole), source));
    };
    print_side("before", result_.before_files, whole_.before);
    print_side("after", result_.after_files, whole_.after);
    if (result_.comparison.normalize) return say("Shares of each run's whole are compared.");
    if (whole_.growth == 0) return say("The whole is the same.");
    const std::string share =
        whole_.before > 0 ? fmt::format(" ({:+.1f}%)", 100 * whole_.growth / whole_.before) : "";
    say(fmt::format("The whole {} by {}{}, which is {} the noise.",
                    whole_.growth > 0 ? "grew" : "fell", amount(std::abs(whole_.growth)), share,
                    whole_.significant ? "beyond" : "within"));
  }

  void print_functions() {
    TextTable table{{{"Self was"},
                     {"now", ColumnKind::aside},
                     {"Change "},
                     {"Total was"},
                     {"now", ColumnKind::aside},
                     {"Change "},
                     {"Function", ColumnKind::name},
                     {"Source", ColumnKind::detail}}};
    for (const FunctionChange& row : result_.difference.functions) {
      std::string source(base_name(row.file));
      if (row.line != 0 && !source.empty()) source += fmt::format(":{}", row.line);
      table.rows.push_back(joined(cells_of(row.self), cells_of(row.total), Row{name(row), source}));
    }
    out_ << '\n';
    print_rows(std::move(table), cells_.options, out_);
    out_ << '\n';
    const auto changed =
        std::ranges::count_if(result_.difference.functions, &FunctionChange::significant);
    say(changed == 0 ? "No function changed beyond the noise."
                     : counted(changed, "function") + " changed beyond the noise (*).");
  }

  void print_gate(double share) {
    const std::string limit = fmt::format("{:g}% of the old whole", 100 * share);
    if (!result_.fails())
      return say("No regression: nothing grew significantly by over " + limit + '.');
    const auto& functions = result_.difference.functions;
    const auto worst = std::ranges::find_if(functions, [&](const FunctionChange& row) {
      return result_.regressed(row.self) || result_.regressed(row.total);
    });
    const bool is_whole = worst == functions.end();
    const Change& change = is_whole                         ? whole_
                           : result_.regressed(worst->self) ? worst->self
                                                            : worst->total;
    say(fmt::format("Regression: {} grew by {}, which is over {}.",
                    is_whole ? "the whole" : name(*worst), size_of(change.growth), limit));
  }

  void say(const std::string& text) { print_paragraph(printable(text), out_); }

 private:
  std::string name(const FunctionChange& row) const {
    return cells_.options.full_names ? row.name : short_name(row.name);
  }

  std::string amount(double value) const {
    return cells_.amount(static_cast<std::uint64_t>(std::round(value)));
  }

  /// `value` is on the scale of the old whole.
  std::string size_of(double value) const {
    if (!result_.comparison.normalize) return amount(value);
    return fmt::format("{:.1f}%", 100 * value / whole_.before);
  }

  Row cells_of(const Change& change) const {
    const double now =
        result_.comparison.normalize ? change.after * whole_.before / whole_.after : change.after;
    const std::string size = size_of(std::abs(change.growth));
    const std::string_view sign = size == size_of(0) ? "" : change.growth > 0 ? "+" : "-";
    return {size_of(change.before), size_of(now),
            fmt::format("{}{}{}", sign, size, change.significant ? '*' : ' ')};
  }

  const DiffResult& result_;
  const Change& whole_;
  Cells cells_;
  std::ostream& out_;
};

}  // namespace

bool DiffResult::fails() const {
  return regressed(difference.whole) ||
         std::ranges::any_of(difference.functions, [&](const FunctionChange& row) {
           return regressed(row.self) || regressed(row.total);
         });
}

std::string noise_text(const DiffResult& result) {
  const bool is_pair = result.before_files.size() + result.after_files.size() == 2;
  return fmt::format("Noise is {}, at 95% over {}.{}",
                     is_pair ? "that of sampling" : "the variation between runs",
                     counted(result.difference.comparisons, "comparison"),
                     is_pair ? " Runs may vary more: --before and --after take several." : "");
}

void print_diff(const DiffResult& result, const ReportOptions& options, std::ostream& out) {
  DiffPrinter printer(result, options, out);
  printer.print_sides();
  for (const std::string& note : result.notes) printer.say("Note: " + note);
  printer.print_functions();
  printer.say(noise_text(result));
  if (result.fail_above) printer.print_gate(*result.fail_above);
}

}  // namespace callsift
