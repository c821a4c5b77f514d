// The page's markup, style and script, which embed.py joins at build time.
#pragma once

#include <string_view>

namespace callsift {

extern const std::string_view kPageBeforeData;
extern const std::string_view kPageAfterData;

}  // namespace callsift
