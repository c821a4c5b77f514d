// A profile's costs, names and places, as cells of a table and as JSON fields.
#pragma once

#include "profiler/analysis/costs/function_costs.hpp"
#include "profiler/analysis/waits/program_frames.hpp"
#include "profiler/views/output/json_document.hpp"
#include "profiler/views/output/text_table.hpp"

namespace callsift {

/// Each gives an empty cell, or null, for what is unknown.
struct Cells {
  const Profile& profile;
  const ViewOptions& options;
  Cost whole;

  /// The amount, its share of the whole, and that share's sampling error.
  Row cost(const Cost& cost) const;
  std::string amount(std::uint64_t amount) const {
    return amount_text(amount, options.metric.unit);
  }
  std::string name(FunctionId function) const;
  std::string place(FileId file, std::uint32_t line) const;  // "solver.cpp:20"
  std::string source(FunctionId function) const;             // the place of its definition
  std::string module(FunctionId function) const;
  std::string thread(ThreadId thread) const;  // "worker (4711)"
  std::string title() const { return printable(options.metric.title); }

  /// Cut to fit, unless names are to be whole.
  void print_line(const std::string& text, std::ostream& out) const;
  /// `amount` stands before the innermost frame.
  void print_stack(const std::string& amount, const ProgramFrames& stack, std::ostream& out) const;

  Json thread_json(ThreadId thread) const;            // `thread`, `tid` and `pid`
  Json stack_json(const ProgramFrames& stack) const;  // `function`, `call` and `stack`
  /// `self` and `total`, and for each its samples and its share's sampling error.
  Json costs_json(const Cost& self, const Cost& total) const;
  Json frame_json(const SourceFrame& frame) const;  // `name`, `file` and `line`
  /// The name, the costs, the place of the definition, and the module.
  Json function_json(const FunctionCost& row) const;
  Json whole_json() const { return {{"total", whole.amount}, {"samples", whole.samples}}; }
};

/// The columns of `Cells::cost`.
inline Columns cost_columns(std::string title) {
  return {{std::move(title)}, {"%"}, {"±", ColumnKind::aside}};
}

}  // namespace callsift
