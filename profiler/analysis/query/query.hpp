// Which metric and which part of a profile the user asks about, and in what shape.
#pragma once

#include <optional>

#include "model/costs.hpp"
#include "profiler/analysis/query/pattern.hpp"

namespace callsift {

struct NamePattern {
  std::string spelling;
  Pattern found_in;     // none if it is no regular expression, though it may be a function's name
  std::string refusal;  // and then why
};

struct Query {
  std::optional<Metric> metric;
  std::optional<std::string> event;  // of a callgrind file

  // What to select.
  std::vector<std::string> processes, threads, regions;
  std::optional<std::uint64_t> from_ns, to_ns;
  bool hide_idle = false;
  std::vector<NamePattern> focus;
  std::vector<std::string> selection_words;  // the flags for all that, as they were typed

  // How to reshape its stacks.
  std::vector<NamePattern> hide, collapse;
  bool collapse_recursion = false;
  bool no_inline = false;
  bool interpreter_frames = false;
  bool own_code = false;

  bool wants_path = false;  // whatever the metric, if the file has been read with its History

  /// If so, it needs samples that are not merged.
  bool selects_time() const { return from_ns || to_ns; }
  bool is_for_path() const { return metric == critical_time(); }
  bool selects() const {
    return selects_time() || hide_idle ||
           processes.size() + threads.size() + regions.size() + focus.size() > 0;
  }
};

/// The query's, where `cpu` stands for whatever a profile usually measures.
Metric metric_in(const Profile& profile, const Query& query);

/// Selects, then focuses, then reshapes. Throws if the query selects nothing, or asks for what this
/// kind of file does not hold.
Profile narrow(Profile profile, const Query& query);

}  // namespace callsift
