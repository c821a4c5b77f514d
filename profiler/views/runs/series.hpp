// The views of the commands that run a program repeatedly, and the parts that they share.
#pragma once

#include "profiler/runs/experiments/experiments.hpp"
#include "profiler/runs/machine/checks.hpp"
#include "profiler/views/output/json_document.hpp"
#include "profiler/views/output/text_table.hpp"

namespace callsift {

void show(const StatResult& result, OutputForm form, std::ostream& out);
void show(const OverheadResult& result, OutputForm form, std::ostream& out);
void show(const ScaleResult& result, OutputForm form, std::ostream& out);
void show(const std::vector<Check>& checks, OutputForm form, std::ostream& out);
void print_html(const ScaleResult& result, std::ostream& out);

/// Shows each step on standard error: on a terminal in one line that rewrites itself and goes with
/// the function's last copy, and elsewhere in a line now and then.
Rounds::Announce progress_line();

std::string ratio_text(double ratio);  // "1.25x"

/// "1.20x to 1.31x", or "-" where there is none.
std::string interval_text(const Estimate& estimate, std::string (*text_of)(double));

/// "10 runs of each mode, after 1 to warm up, on CPU 2."
std::string plan_text(const SeriesPlan& plan, std::string_view of_each);

Json series_document(const SeriesPlan& plan, const Notes& notes);

/// Adds the fields `name` and `name_ci`.
void add_estimate(Json& object, const std::string& name, const Estimate& estimate);

}  // namespace callsift
