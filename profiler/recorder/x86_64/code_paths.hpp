// Follows the control flow from an address, with what each path does to the stack. The hard part is
// a call that never returns: what lies behind it belongs to another path, or another function.
#pragma once

#include <cstdint>
#include <functional>
#include <unordered_map>

#include "profiler/recorder/x86_64/stack_effects.hpp"
#include "unwinder/target.hpp"

namespace callsift {

struct CodePath {
  std::uint64_t address = 0;  // of the next instruction
  StackEffects stack;
  /// rsp at the last call that is not known to return.
  std::optional<Symbol> doubtful_call;
  /// One of those was a direct call, as those of `abort` and `_Unwind_Resume` are.
  bool may_have_strayed = false;
  /// Bit n: such a call was made with rsp at n modulo 16 from where it began.
  std::uint16_t call_phases = 0;

  /// The ABI aligns the stack for each call. A path that has run on into the next function is 8
  /// off.
  bool has_aligned_calls(Symbol cfa) const {
    return cfa.base != Symbol::Base::rsp || (call_phases & ~(1U << (cfa.offset & 15))) == 0;
  }
};

/// What an instruction does to the flow.
enum class Flow : std::uint8_t {
  onward,
  call,
  branch,
  jump,
  exit,           // `ret`, or a tail call: the return address is on top of the stack
  computed_jump,  // a `switch`, or a tail call that cannot be told from one
  trap,
};

/// For one question about one module. All its searches together decode a bounded amount.
class CodePaths {
 public:
  /// Sees each instruction before it runs. True once it has what it wants.
  using Visitor = std::function<bool(const CodePath&, Flow)>;
  struct Search {
    bool has_uneven_join = false;  // two paths met with different heights of stack
    bool is_complete = true;
  };

  CodePaths(unwinder::Target& target, const unwinder::CodeModule& module)
      : target_(target), module_(module) {}

  /// Paths with fewer calls come first, and those with doubtful calls last. When the visitor is
  /// content, the search still finishes the paths that need no further call.
  Search follow(std::uint64_t start, const Visitor& visit) { return follow(start, visit, 0); }

  bool is_exhausted() const { return instructions_left_ <= 0; }

 private:
  enum class Returns : std::uint8_t { yes, perhaps, never };
  struct Frontier;

  Search follow(std::uint64_t start, const Visitor& visit, int depth);
  void run_to_call(CodePath path, const Visitor& visit, int depth, Frontier& frontier);
  bool cross_a_call(int depth, Frontier& frontier);
  Returns returns(std::uint64_t function, int depth);

  unwinder::Target& target_;
  const unwinder::CodeModule& module_;
  int instructions_left_ = 10'000;
  std::unordered_map<std::uint64_t, Returns> returns_;
};

}  // namespace callsift
