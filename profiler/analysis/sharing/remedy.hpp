// Says where in the user's source a shared line is used, and what would stop the sharing.
#pragma once

#include "profiler/analysis/sharing/shared_lines.hpp"

namespace callsift {

/// The innermost frame that is not inlined from a system header, such as <atomic>.
SourceFrame source_of(const Profile& profile, const LineUse& use);

/// A sentence or two.
std::string remedy_for(const Profile& profile, const SharedLine& line);

}  // namespace callsift
