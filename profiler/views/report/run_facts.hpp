// The sentences about a whole run that the summary and the reports share.
#pragma once

#include <iosfwd>
#include <string_view>

#include "model/metric.hpp"
#include "model/profile.hpp"

namespace callsift {

/// In lower case, with spaces: "no unwind data".
std::string_view describe(StackEnd end);

/// CPU time, duration, samples, rate, threads and processes.
void print_sampling(const Profile& profile, std::ostream& out);

/// With switches, the totals of all threads' states. Without, advice if the program mostly waited.
void print_waiting(const Profile& profile, std::ostream& out);

/// The share of the metric's stacks that are complete, and the reasons for the rest.
void print_completeness(const Profile& profile, Metric metric, std::ostream& out);

void print_own_cost(const Profile& profile, std::ostream& out);

void print_notes(const Profile& profile, std::ostream& out);

}  // namespace callsift
