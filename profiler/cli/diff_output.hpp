// A difference as text, and as the JSON document that docs/diff.md specifies.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/difference.hpp"
#include "profiler/cli/report_options.hpp"

namespace callsift {

struct DiffResult {
  std::vector<std::string> before_files;
  std::vector<std::string> after_files;
  Comparison comparison;
  Difference difference;
  std::optional<double> fail_above;  // a share of the old whole
  std::vector<std::string> notes;

  bool regressed(const Change& change) const {
    return fail_above && is_regression(change, difference, *fail_above);
  }
  bool fails() const;
};

/// One sentence on what the noise was judged from.
std::string noise_text(const DiffResult& result);

void print_diff(const DiffResult& result, const ReportOptions& options, std::ostream& out);
void print_diff_json(const DiffResult& result, const ReportOptions& options, std::ostream& out);

}  // namespace callsift
