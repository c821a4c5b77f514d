// The view of `report --by thread`: each thread's life, by name.
#pragma once

#include "formats/profile.hpp"
#include "profiler/cli/report_options.hpp"
#include "profiler/cli/text_table.hpp"

namespace callsift {

TextTable threads_view(const Profile& profile, const ReportOptions& options);

}  // namespace callsift
