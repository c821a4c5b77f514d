// Works out the rules for code that has no unwind data, from its instructions: see
// docs/assembly.md.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "profiler/recorder/rules/x86_64/entry_search.hpp"
#include "unwinder/frame.hpp"

namespace callsift::inference {

/// For one module. What it has learnt of a function, it keeps.
class RulesFromCode {
 public:
  RulesFromCode(Code::Reader read, unwinder::CodeRange range, Landmarks landmarks)
      : code_(std::move(read), range, std::move(landmarks)) {}
  RulesFromCode(const RulesFromCode&) = delete;
  RulesFromCode& operator=(const RulesFromCode&) = delete;

  /// The span holds the frame's lookup address. Its rule is `missing` where the code leaves doubt:
  /// a wrong caller is worse than none. Each question decodes a bounded amount.
  unwinder::RuleSpan find(unwinder::Frame frame);

  /// The same, but nothing while all modules together have had more than their share of the
  /// recorder's time. The rings would overflow, and a lost sample is worse than a truncated one.
  std::optional<unwinder::RuleSpan> find_in_time(unwinder::Frame frame);

 private:
  const unwinder::RuleSpan* known_at(std::uint64_t address) const;
  void learn_about(std::uint64_t address, std::uint64_t instruction);
  void read_from(PossibleEntry entry);
  void keep(const std::vector<unwinder::RuleSpan>& spans);

  Code code_;
  Callees callees_{code_};
  References references_{code_};
  std::set<std::pair<std::uint64_t, Evidence>> read_entries_;
  std::map<std::uint64_t, unwinder::RuleSpan> spans_;  // by their ends; they do not overlap
};

}  // namespace callsift::inference
