// Works out the rule for code that has no unwind data, such as all of musl, from its instructions.
#pragma once

#include <optional>

#include "unwinder/frame.hpp"
#include "unwinder/target.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift {

/// `missing` where the code leaves doubt: a wrong caller is worse than none. It needs no symbols,
/// reads nothing but code, and decodes a bounded amount of that.
unwinder::Rule rule_from_code(unwinder::Target& target, const unwinder::CodeModule& module,
                              unwinder::Frame frame);

/// The same, but nothing while it has had more than its share of the recorder's
/// time. The rings would overflow, and a lost sample is worse than a truncated one.
std::optional<unwinder::RuleSpan> rule_from_code_in_time(unwinder::Target& target,
                                                         const unwinder::CodeModule& module,
                                                         unwinder::Frame frame);

}  // namespace callsift
