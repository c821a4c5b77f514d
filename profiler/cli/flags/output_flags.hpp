// The flags that say how a result is shown, and those that turn a verdict into an exit status.
#pragma once

#include "profiler/cli/flags/arguments.hpp"
#include "profiler/views/comparison/result.hpp"

namespace callsift {

inline constexpr Range kPercentage{Dimension::share, 0, HUGE_VAL,
                                   "--{} takes a percentage such as 5%, not '{}'."};

/// A comment, and `compare`'s text, have so many functions unless --limit says otherwise.
inline constexpr std::size_t kBriefRows = 10;

/// Without --limit: a screenful of text on a terminal, or else all.
std::size_t usual_limit(OutputForm form);

Flag limit_flag(ViewOptions& options);
Flag full_names_flag(ViewOptions& options);
Flag verbose_flag(bool& is_verbose);
Flag json_flag(OutputForm& form, std::string help = "print JSON, with times in microseconds");

/// --markdown and --csv.
Flags table_flags(OutputForm& form);

Target into(Gate& gate);  // for --fail-above
Flag strict_flag(Gate& gate);

/// Throws for more than one form, and for --strict without a gate.
void check_output_flags(const Arguments& arguments);

/// If the gate lets *cannot tell* pass and the output is not for people, says so on standard error.
int exit_status(const Gate& gate, Verdict verdict, OutputForm form);

/// What `diff` and `compare` are to write.
struct ComparisonOutput {
  ViewOptions options;
  std::optional<std::string> page;

  Flags flags(const std::string& limit_help = "");

  /// Throws if the page could not be written, so call it before the work.
  void settle(const Arguments& arguments, std::size_t rows_in_text);

  /// Writes the page, prints the result, and returns the exit status.
  int deliver(const ComparisonResult& result) const;
};

}  // namespace callsift
