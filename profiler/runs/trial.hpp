// Records two commands in turns, until it is clear whether the second is slower.
#pragma once

#include <array>
#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "model/costs.hpp"
#include "profiler/analysis/comparison/change.hpp"
#include "profiler/runs/series.hpp"

namespace callsift {

inline constexpr std::array<std::string_view, 2> kSides = {"before", "after"};

struct TrialPlan {
  SeriesPlan series;  // with a number of runs, nothing is judged before they are done
  std::array<std::vector<std::string>, 2> commands;  // as kSides
  std::vector<std::string> record_flags;
  Metric metric = cpu_time();
  double threshold = kUsualThreshold;
  std::optional<std::chrono::nanoseconds> max_time;  // which stops even a run that is under way
  std::filesystem::path keep;                        // a folder for the recordings, or empty
};

enum class TrialEnd : std::uint8_t { verdict, runs, time, interrupt };

struct Trial {
  std::size_t rounds = 0;
  std::vector<Profile> profiles;   // one for each round before, then as many after
  std::vector<std::string> files;  // of those, if they were kept
  Design design;
  Conditions conditions;
  TrialEnd end = TrialEnd::verdict;
  Notes notes;
  std::optional<Note> overrun;  // if the run that was stopped had already taken far too long
};

/// Without a number of runs or a time, no round begins that would end after this, but for the
/// first.
inline constexpr std::chrono::minutes kUsualTrialTime{2};

/// Ctrl-C ends it with the rounds that are complete. Throws RunFailure if a run fails.
Trial run_trial(const TrialPlan& plan, const Rounds::Announce& announce);

}  // namespace callsift
