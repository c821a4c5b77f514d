// Parses one command's flags into their targets, and prints its help.
#pragma once

#include <optional>

#include "model/joined.hpp"
#include "profiler/cli/flags/flag.hpp"

namespace callsift {

struct Syntax {
  std::string command;   // "report"
  std::string operands;  // "FILE"
  std::string purpose;
  std::string example;  // a whole command line
  Flags flags;
  /// Flags end at the first operand, as they always do at `--`: the rest belongs to a program.
  bool stop_at_operand = false;
};

struct Arguments {
  std::string command;
  std::vector<std::pair<std::string, std::string>> flags;  // by their long names, as typed
  Words operands;

  bool has(std::string_view name) const;

  /// Throws std::runtime_error with `problem`, and a pointer to the command's help.
  [[noreturn]] void refuse(std::string_view problem) const;
};

/// Given `--help`, prints the help on standard output and returns nothing. Throws
/// std::runtime_error, naming it, for a flag that is unknown, abbreviated, or lacks a good value.
std::optional<Arguments> parse_arguments(const Syntax& syntax, const Words& words);

}  // namespace callsift
