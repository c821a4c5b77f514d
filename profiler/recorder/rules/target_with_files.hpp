// What every walk in the recorder has in common: it can turn to a module's file for rules.
#pragma once

#include <cstdint>
#include <optional>

#include "profiler/recorder/rules/file_rules.hpp"
#include "unwinder/target.hpp"

namespace callsift {

class TargetWithFiles : public unwinder::Target {
 public:
  unwinder::Rule rule_beyond_tables(const unwinder::CodeModule& module,
                                    unwinder::Frame frame) override;
  unwinder::CodeRange function_beyond_tables(const unwinder::CodeModule& module,
                                             unwinder::Frame frame) override;
  bool step_beyond_tables(const unwinder::CodeModule& module, unwinder::Frame frame,
                          unwinder::Registers& registers, unwinder::Stop& stop) override;

 protected:
  friend class GoChain;

  struct PlacedRules {
    FileRules* rules = nullptr;
    std::uint64_t bias = 0;
  };

  ~TargetWithFiles() = default;
  /// `module` is an answer of `module_at`.
  virtual PlacedRules rules_of(const unwinder::CodeModule& module) = 0;
  /// As FileRules::find, in runtime addresses.
  std::optional<unwinder::RuleSpan> span_beyond_tables(const unwinder::CodeModule& module,
                                                       unwinder::Frame frame);
};

}  // namespace callsift
