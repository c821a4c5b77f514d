// Turns the stack heights that Go has for one function into rules. Each is held against the
// instructions, since the table may be damaged, and says nothing of code that moves the stack
// pointer by itself.
#pragma once

#include <cstdint>
#include <vector>

#include "symbolizer/go/tables.hpp"
#include "unwinder/target.hpp"

namespace callsift {

struct GoCode {
  struct Call {
    std::uint64_t end = 0;
    std::uint64_t target = 0;   // 0 if it goes through a pointer
    std::uint64_t closure = 0;  // the function whose address was last taken before it, or 0
  };

  std::vector<unwinder::RuleSpan> spans;  // in order; none if table and code disagree
  std::vector<Call> calls;
  bool jumps_away = false;  // so a call of it may be followed by another function's frame
};

/// `file` has the code, at the tables' addresses. `goroutine_offset` is from the function below.
GoCode read_go_function(unwinder::Target& file, const symbolizer::GoTables& tables,
                        const symbolizer::GoFunction& function, std::int32_t goroutine_offset);

/// Where a thread keeps its goroutine, which varies between releases, by `runtime.systemstack`. 0
/// if that shows a runtime other than the unwinder expects.
std::int32_t offset_of_goroutine(unwinder::Target& file, const symbolizer::GoFunction& systemstack);

/// The ends of all bytes that would be a direct call of `target`, if an instruction began there.
std::vector<std::uint64_t> possible_calls(unwinder::Target& file, unwinder::CodeRange code,
                                          std::uint64_t target);

}  // namespace callsift
