// Works out the rule for code that has no unwind data, such as all of musl, from its instructions.
#pragma once

#include "unwinder/frame.hpp"
#include "unwinder/target.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift {

/// `missing` where the code leaves doubt: a wrong caller is worse than none. It needs no symbols,
/// reads nothing but code, and decodes a bounded amount of that.
unwinder::Rule rule_from_code(unwinder::Target& target, const unwinder::CodeModule& module,
                              unwinder::Frame frame);

}  // namespace callsift
