#include "profiler/binaries/listing.hpp"

#include "profiler/analysis/query/function_lookup.hpp"

namespace callsift {

Listings list_functions(const Profile& profile, const Metric& metric, std::string_view name,
                        bool with_instructions, const symbolizer::Options& naming) {
  const FunctionCosts costs = function_costs(profile, metric);
  Listings found{.whole = costs.whole};
  for (const FunctionCost& function : find_functions(profile, costs, name)) {
    const FunctionPositions positions = position_costs(profile, metric, function.function);
    Listing& listing = found.listings.emplace_back(Listing{function});
    list_source(profile, positions, naming, listing);
    if (with_instructions) list_instructions(profile, positions, naming, listing);
  }
  return found;
}

}  // namespace callsift
