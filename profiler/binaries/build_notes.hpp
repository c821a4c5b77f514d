// Notes on how the profiled files were built, where enough of the time is in them for it to matter.
#pragma once

#include <optional>
#include <set>

#include "model/profile.hpp"
#include "symbolizer/options.hpp"

namespace callsift {

inline constexpr double kNoticeableTimeShare = 0.05;

/// Each location's share of the CPU time, as the innermost frame.
std::vector<double> self_shares(const Profile& profile);

/// On the modules in which many stacks end for want of good unwind rules.
Notes truncation_notes(const Profile& profile, const std::set<ModuleId>& in_go = {});

/// For a named profile that has no stacks.
std::optional<Note> cancellation_stub_note(const Profile& profile);

std::optional<Note> unoptimised_code_note(const Profile& profile,
                                          const symbolizer::Options& options);
/// Of the executable at `path` as a whole, where there are no samples.
std::optional<Note> unoptimised_program_note(const std::string& path);

}  // namespace callsift
