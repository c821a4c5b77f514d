// The two forms of each answer about one profile. They only lay out what an analysis has found.
#pragma once

#include "profiler/analysis/costs/call_tree.hpp"
#include "profiler/analysis/costs/grouped_costs.hpp"
#include "profiler/analysis/costs/neighbours.hpp"
#include "profiler/analysis/findings.hpp"
#include "profiler/analysis/path/story.hpp"
#include "profiler/analysis/ranks/imbalance.hpp"
#include "profiler/analysis/regions/region_timings.hpp"
#include "profiler/analysis/sharing/shared_lines.hpp"
#include "profiler/analysis/waits/io_costs.hpp"
#include "profiler/analysis/waits/lock_waits.hpp"
#include "profiler/analysis/waits/stalls.hpp"
#include "profiler/analysis/waits/thread_lives.hpp"
#include "profiler/views/report/cells.hpp"

namespace callsift {

struct FlatProfile : FunctionCosts {
  std::optional<Imbalance> imbalance;  // if recordings were merged
  Findings findings;
  std::optional<PathStory> story;  // of the critical path
};
using IoCosts = std::vector<IoCost>;
using ThreadLives = std::vector<ThreadLife>;
using RegionTimings = std::vector<RegionTiming>;

void print_text(const Cells& cells, const FlatProfile& flat, std::ostream& out);
void print_text(const Cells& cells, const NamedFunctions& named, std::ostream& out);
void print_text(const Cells& cells, const GroupedCosts& costs, std::ostream& out);
void print_text(const Cells& cells, const CallTree& tree, std::ostream& out);
void print_text(const Cells& cells, const ThreadLives& lives, std::ostream& out);
void print_text(const Cells& cells, const Imbalance& imbalance, std::ostream& out);
void print_text(const Cells& cells, const Locks& found, std::ostream& out);
void print_text(const Cells& cells, const Sharing& sharing, std::ostream& out);
void print_text(const Cells& cells, const RegionTimings& timings, std::ostream& out);
void print_text(const Cells& cells, const PathStory& story, std::ostream& out);
void print_text(const Cells& cells, const Stalls& found, std::ostream& out);
void print_text(const Cells& cells, const IoCosts& costs, std::ostream& out);

void add_json(const Cells& cells, const FlatProfile& flat, Json& document);
void add_json(const Cells& cells, const NamedFunctions& named, Json& document);
void add_json(const Cells& cells, const GroupedCosts& costs, Json& document);
void add_json(const Cells& cells, const CallTree& tree, Json& document);
void add_json(const Cells& cells, const ThreadLives& lives, Json& document);
void add_json(const Cells& cells, const Imbalance& imbalance, Json& document);
void add_json(const Cells& cells, const Locks& found, Json& document);
void add_json(const Cells& cells, const Sharing& sharing, Json& document);
void add_json(const Cells& cells, const RegionTimings& timings, Json& document);
void add_json(const Cells& cells, const PathStory& story, Json& document);
void add_json(const Cells& cells, const Stalls& found, Json& document);
void add_json(const Cells& cells, const IoCosts& costs, Json& document);

// The parts of them that `annotate` and the summary show too.

TextTable function_table(const Cells& cells, std::span<const FunctionCost> functions);
/// A function's name, where it is defined, and its self and total cost.
void print_function_heading(const Cells& cells, const FunctionCost& row, std::ostream& out);
/// A line on the longest regions, if there are any.
void print_region_summary(const RegionTimings& timings, std::ostream& out);

}  // namespace callsift
