// Parses one command's flags and operands, and prints its help.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace callsift {

struct Flag {
  std::string names;  // "json", or with a letter "output,o"
  std::string value;  // what the help calls its value; empty if it takes none
  std::string help;
};

struct Syntax {
  std::string command;   // "report"
  std::string operands;  // "FILE"
  std::string purpose;
  std::string example;  // a whole command line
  std::vector<Flag> flags;
  /// Flags end at the first operand, as they always do at `--`: the rest belongs to a program.
  bool stop_at_operand = false;
};

/// Flags go by their long names. Where one is repeated, the last counts.
struct Arguments {
  std::vector<std::pair<std::string, std::string>> flags;  // with their values, as ordered
  std::vector<std::string> operands;

  std::optional<std::string> value(std::string_view name) const;
  bool has(std::string_view name) const { return value(name).has_value(); }
  /// Whichever of `--NAME` and `--no-NAME` came last, if either came.
  std::optional<bool> toggle(std::string_view name) const;
};

/// Given `--help`, prints the help on standard output and returns nothing.
/// Throws std::runtime_error, naming it, for a flag that is unknown, abbreviated or lacks its
/// value.
std::optional<Arguments> parse_arguments(const Syntax& syntax,
                                         const std::vector<std::string>& words);

/// Throws std::runtime_error with `problem`, and a pointer to the command's help.
[[noreturn]] void throw_usage_error(std::string_view command, std::string_view problem);

[[noreturn]] void throw_bad_choice(std::string_view flag, std::string_view given,
                                   const std::vector<std::string_view>& choices);

/// The row of `table` whose `word` was given to `--flag`. Throws, listing them, if there is none.
template <typename Table>
const auto& choose(const Table& table, std::string_view flag, std::string_view given) {
  std::vector<std::string_view> choices;
  for (const auto& row : table) {
    if (row.word == given) return row;
    choices.push_back(row.word);
  }
  throw_bad_choice(flag, given, choices);
}

}  // namespace callsift
