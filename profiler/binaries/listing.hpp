// One function's source and instructions, each line with its cost, ready to be shown.
#pragma once

#include <iosfwd>
#include <optional>

#include "profiler/analysis/costs/function_costs.hpp"
#include "profiler/analysis/costs/position_costs.hpp"
#include "profiler/binaries/x86_64/disassembly.hpp"
#include "symbolizer/options.hpp"

namespace callsift {

struct ListedLine {
  std::uint32_t line = 0;           // 0 for the cost that no line claims
  std::optional<std::string> text;  // none if it could not be read
  SelfAndTotal costs;
};

struct ListedFile {
  std::string path;  // empty if unknown
  std::vector<ListedLine> lines;
};

struct ListedInstruction : Disassembled {
  std::string file;  // with `line`, its place in the annotated function
  std::uint32_t line = 0;
  SelfAndTotal costs;
};

struct Listing {
  FunctionCost function;
  std::vector<ListedFile> files;  // that of the definition first
  std::vector<ListedInstruction> instructions;
  Notes notes;  // on what is missing or changed
};

struct Listings {
  std::vector<Listing> listings;
  Cost whole;
};

/// Of the functions that `find_functions` gives for the name.
Listings list_functions(const Profile& profile, const Metric& metric, std::string_view name,
                        bool with_instructions, const symbolizer::Options& naming);

}  // namespace callsift
