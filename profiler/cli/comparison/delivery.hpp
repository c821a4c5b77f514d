// The flags on output that `diff` and `compare` share, and the writing of what they ask for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profiler/views/comparison/result.hpp"

namespace callsift {

struct Delivery {
  OutputForm form = OutputForm::text;
  std::optional<std::string> page;
  ReportOptions options;
};

/// A command's `own` flags, then -o, --limit, --full-names and those of the forms.
std::vector<Flag> with_delivery_flags(std::vector<Flag> own, Flag limit);

/// Throws if the page could not be written, so call it before the work.
Delivery chosen_delivery(const Syntax& syntax, const Arguments& arguments);

/// A comment, and `compare`'s text, have so many functions unless --limit says otherwise.
inline constexpr std::size_t kBriefRows = 10;

/// Writes the page, prints the result, and returns the exit status.
int deliver(const ComparisonResult& result, const Delivery& delivery);

}  // namespace callsift
