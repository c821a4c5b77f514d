// The unwind rules of a file's Go code, from the tables by which Go's runtime walks its own stacks.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "profiler/recorder/rules/code_file.hpp"
#include "profiler/recorder/rules/x86_64/go_function.hpp"
#include "symbolizer/go/tables.hpp"

namespace callsift {

/// All addresses are the file's own.
class GoRules final : private unwinder::Target {
 public:
  /// `code` must outlive it.
  GoRules(symbolizer::GoTables tables, CodeFile& code);

  /// Nothing if the address is not in Go's code, or the tables are wrong about its function.
  std::optional<unwinder::RuleSpan> find(std::uint64_t address);
  unwinder::CodeRange function_at(std::uint64_t address) const;

  /// Whether a call ends at `caller`, and may have led to the function that holds `callee`.
  bool may_call(std::uint64_t caller, std::uint64_t callee);
  bool calls_directly(std::uint64_t caller, std::uint64_t callee);

  /// Before 1.21 much of the runtime's assembly makes calls without a frame, so frame pointers skip
  /// its caller. This finds that return address from what lies on either side: an address in the
  /// function that the assembly called, or 0, and the next return address. 0 unless just one call
  /// fits.
  std::uint64_t skipped_caller(std::uint64_t frameless, std::uint64_t callee, std::uint64_t outer);

  /// Those of the code that grows a stack or empties the write barrier's buffer. There, neither a
  /// copy of the stack nor the frame pointers lead to the goroutine, so an agent needs them ahead.
  std::vector<unwinder::RuleSpan> rules_needed_ahead();

 private:
  bool read(std::uint64_t address, std::uint64_t& word) override;
  const unwinder::CodeModule* module_at(std::uint64_t) override { return nullptr; }

  const GoCode& code_at(std::uint64_t address);
  const GoCode::Call* call_before(std::uint64_t address);
  const std::vector<GoCode::Call>& calls_in_runtime(std::uint64_t target);

  symbolizer::GoTables tables_;
  CodeFile& file_;
  unwinder::CodeRange runtime_;
  std::int32_t goroutine_offset_ = 0;
  std::vector<std::uint64_t> needed_ahead_;                   // the outermost such functions
  std::map<std::uint64_t, GoCode> functions_;                 // by their entries
  std::map<std::uint64_t, std::vector<GoCode::Call>> calls_;  // by their targets
};

}  // namespace callsift
