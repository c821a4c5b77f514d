// The parts that the JSON documents of `report`, `annotate` and `diff` share.
#pragma once

#include <iosfwd>
#include <nlohmann/json_fwd.hpp>

#include "model/metric.hpp"
#include "model/profile.hpp"
#include "profiler/analysis/costs/function_costs.hpp"

namespace callsift {

using Json = nlohmann::ordered_json;

inline constexpr int kJsonSchema = 1;  // changes only if a field is removed or changes its meaning

/// The fields that every document about one profile begins with.
Json start_document(const Profile& profile, Metric metric);

void print_document(const Json& document, std::ostream& out);

/// `self` and `total`, and for each its samples and its share's sampling error.
Json costs_json(const Cost& self, const Cost& total, const Cost& whole);

/// `name`, `file` and `line`.
Json frame_json(const Profile& profile, const SourceFrame& frame);

/// The name, the costs, the place of the definition, and the module.
Json function_json(const Profile& profile, const FunctionCost& row, const Cost& whole);

}  // namespace callsift
