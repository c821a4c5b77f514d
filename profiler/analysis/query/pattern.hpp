// A user's regular expression: POSIX extended, or with Perl's `\d`, `[\w]` and `(?...)`.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace callsift {

/// Decides the few spellings that the two read differently, such as `\<` and `+?`. Only `perl`
/// takes back-references, and may overflow the stack on a very long name.
enum class PatternTies : std::uint8_t { posix, perl };

/// Whether it matches any part of a text.
using Pattern = std::function<bool(const std::string&)>;

/// Throws std::invalid_argument with the reason.
Pattern compile_pattern(const std::string& expression, PatternTies ties = PatternTies::posix);

}  // namespace callsift
