// What reports and the summary say of a whole run.
#pragma once

#include "profiler/analysis/costs/completeness.hpp"
#include "profiler/analysis/waits/thread_lives.hpp"
#include "profiler/views/report/answer/findings.hpp"

namespace callsift {

/// CPU time, duration, samples, rate, threads and processes.
void print_sampling(const Run& run, const Overview& overview, std::ostream& out);

/// With switches, the totals of all threads' states.
void print_waiting(const Run& run, const Overview& overview, std::ostream& out);

/// The share of the metric's stacks that are complete, and the reasons for the rest.
void print_completeness(const Run& run, const Completeness& stacks, std::ostream& out);

/// What goes before every view, in text and in JSON. There may be no findings.
void print_heading(const Cells& cells, const Findings& findings, std::ostream& out);
Json profile_document(const Profile& profile, const Metric& metric);

}  // namespace callsift
