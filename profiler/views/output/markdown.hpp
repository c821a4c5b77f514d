// Markdown as GitHub and GitLab read it. Whatever comes from a user's program goes into a code
// span, where it can become no link, markup or mention.
#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/views/output/text_table.hpp"

namespace callsift {

/// Any bytes; a very long text loses its end. Empty for an empty one.
std::string code_span(std::string_view text);

// Each of these ends in a blank line.

/// The cells of names and details become code spans.
void print_markdown_table(const TextTable& table, std::ostream& out);
void print_markdown_notes(const std::vector<std::string>& notes, std::ostream& out);

}  // namespace callsift
