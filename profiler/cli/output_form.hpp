// The forms that a comparison or a timing can be printed in.
#pragma once

#include <cstdint>
#include <vector>

#include "profiler/cli/flags/arguments.hpp"

namespace callsift {

enum class OutputForm : std::uint8_t { text, json, markdown, csv };

/// A command's `own` flags, which include --json, then --markdown and --csv.
std::vector<Flag> with_form_flags(std::vector<Flag> own);

/// Throws if more than one was asked for.
OutputForm chosen_form(const Syntax& syntax, const Arguments& arguments);

}  // namespace callsift
