// The fields that the JSON documents of `diff`, `compare` and `stat` share.
#pragma once

#include "profiler/analysis/comparison/change.hpp"
#include "profiler/views/output/json_document.hpp"

namespace callsift {

/// The change's amounts are divided by `unit`.
Json change_json(const Change& change, double unit = 1);

}  // namespace callsift
