#include "profiler/runs/trial.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/notes/make_note.hpp"
#include "profiler/analysis/comparison/evidence.hpp"
#include "profiler/analysis/comparison/measurements.hpp"
#include "profiler/analysis/path/critical_path.hpp"
#include "profiler/runs/recording_child.hpp"

namespace callsift {
namespace {
namespace fs = std::filesystem;

using Clock = std::chrono::steady_clock;

constexpr int kManyTimesLonger = 3;
// A program that is slow only now and then needs the chance to show it.
constexpr unsigned kRoundsToClear = 20;

struct Side {
  std::vector<Profile> profiles;
  std::vector<Measurement> costs;
  std::vector<Measurement> walls;
};

class TrialRounds {
 public:
  TrialRounds(const TrialPlan& plan, const Rounds::Announce& announce)
      : plan_(plan), rounds_(plan.series, variants_, signals_, [&](const SeriesStep& step) {
          run_name_ = step.name;
          run_start_ = Clock::now();
          announce(step);
        }) {}

  TrialEnd run() {
    try {
      return run_rounds();
    } catch (const RunStopped& stop) {
      if (stop.signal != 0 && stop.signal != SIGINT) throw;
      note_overrun(stop.time);
      if (stop.signal == 0) return TrialEnd::time;
      while (signals_.wait({})) continue;  // or it would end us before the verdict is printed
      return TrialEnd::interrupt;
    }
  }

  Trial result(TrialEnd end) && {
    Trial trial{.rounds = rounds_.timed(),
                .design = design_,
                .conditions = rounds_.series().conditions,
                .end = end,
                .notes = warnings_,
                .overrun = overrun_};
    for (std::size_t side = 0; side < sides_.size(); ++side) {
      for (std::size_t round = 0; round < trial.rounds; ++round) {
        trial.profiles.push_back(std::move(sides_.at(side).profiles[round]));
        if (!plan_.keep.empty()) trial.files.push_back(kept_file(side, round));
      }
      note_long_run(side, trial.notes);
      // A round that was broken off does not count.
      if (!plan_.keep.empty()) fs::remove(kept_file(side, trial.rounds));
    }
    return trial;
  }

 private:
  fs::path kept_file(std::size_t side, std::size_t round) const {
    return plan_.keep / fmt::format("{}.{:03}.callsift", kSides.at(side), round + 1);
  }

  Variant variant_of(std::size_t side) {
    return {fmt::format("the --{} command", kSides.at(side)),
            {.command = recorder_.command(plan_.record_flags, plan_.commands.at(side))},
            [this, side](RunOutcome& outcome, bool timed) { take(side, outcome, timed); }};
  }

  void take(std::size_t index, RunOutcome& outcome, bool timed) {
    Side& side = sides_.at(index);
    const bool keeps = timed && !plan_.keep.empty();
    const bool is_for_path = plan_.metric == critical_time();
    Profile profile =
        recorder_.take_recording(outcome, is_for_path ? SampleDetail::each : SampleDetail::merged,
                                 keeps ? kept_file(index, side.costs.size()) : "");
    require_no_failure(profile, outcome);
    longest_run_ = std::max(longest_run_, Clock::now() - run_start_);
    if (!timed) return;
    if (is_for_path) profile = with_critical_path(std::move(profile));
    const RunMeasurements run = measure(profile, plan_.metric);
    sample_weight_ = run.usual_weight;
    allow_for_metric(profile, plan_.metric, design_);
    side.costs.push_back(run.whole);
    side.walls.push_back(duration_of(profile));
    side.profiles.push_back(std::move(profile));
  }

  /// Its status was 0, but a script's is that of its last command, whatever became of the others.
  void require_no_failure(const Profile& profile, const RunOutcome& outcome) {
    const NamedRun run{profile, fmt::format("({})", run_name_)};
    if (!first_) first_.emplace(profile, run.name);
    std::vector<NamedRun> runs = {run};
    if (first_->second != run.name) runs.push_back({first_->first, first_->second});
    const Evidence evidence = examine_endings(runs);
    if (warnings_.empty()) warnings_ = evidence.warnings;
    if (evidence.flaws.empty()) return;
    const std::string& said = outcome.last_error_line;
    throw RunFailure(wording_of(evidence.flaws.front()) +
                     (said.empty() ? "" : fmt::format(" Its last words were \"{}\".", said)));
  }

  /// Samples must say where the time went, and not only the clocks that it did.
  bool is_explained(const Change& cost) const {
    constexpr double kStandardErrors = 3.5;
    const double variance = (cost.before + cost.after) * sample_weight_ / rounds_.timed();
    return cost.growth * cost.growth >= kStandardErrors * kStandardErrors * variance;
  }

  /// While there is time, *slower* takes an interval that lies wholly above the threshold.
  bool is_settled(bool has_time_to_spare) const {
    if (!design_.sequential || rounds_.timed() < kRoundsBeforeLooking) return false;
    const auto& [before, after] = sides_;
    const Change cost = judge_whole(before.costs, after.costs, design_, plan_.threshold);
    const Change wall =
        judge_whole(before.walls, after.walls, design_for_wall(design_), plan_.threshold);
    if (cost.interval.low <= cost.limit && wall.interval.low <= wall.limit) {
      return std::max(cost.verdict, wall.verdict) == Verdict::not_slower &&
             (rounds_.timed() >= kRoundsToClear || !has_time_to_spare);
    }
    return cost.verdict != Verdict::slower || is_explained(cost) || !has_time_to_spare;
  }

  /// The run that was stopped may be the very one that shows the slowdown.
  void note_overrun(Clock::time_point stop) {
    const std::chrono::duration<double> lasted = stop - run_start_;
    if (!first_ || lasted < kManyTimesLonger * longest_run_) return;
    overrun_ = make_note("overrun", run_name_, lasted.count(), lasted / longest_run_);
  }

  /// One such run widens every interval, and may be the program's own doing.
  void note_long_run(std::size_t side, Notes& notes) const {
    const std::vector<double> walls = each(sides_.at(side).walls, &Measurement::amount);
    if (walls.empty()) return;
    const auto longest = std::ranges::max_element(walls);
    if (const double times = *longest / quantile(walls, 0.5); times >= kManyTimesLonger) {
      notes.push_back(make_note("long_run", kSides.at(side), longest - walls.begin() + 1, times));
    }
  }

  TrialEnd run_rounds() {
    const Clock::time_point start = Clock::now();
    const Clock::duration allowed = plan_.max_time.value_or(kUsualTrialTime);
    const bool is_timed = plan_.max_time || design_.sequential;
    for (;;) {
      const Clock::time_point round_start = Clock::now();
      rounds_.run_next(plan_.max_time ? start + allowed : Rounds::Deadline::max());
      if (rounds_.timed() == 0) continue;
      const Clock::time_point now = Clock::now();
      if (rounds_.timed() == plan_.series.runs) return TrialEnd::runs;
      if (is_settled(now - start < allowed / 4)) return TrialEnd::verdict;
      if (is_timed && now + (now - round_start) > start + allowed) return TrialEnd::time;
    }
  }

  const TrialPlan& plan_;
  const HeldSignals signals_;
  const RecordingChild recorder_{signals_};
  const std::vector<Variant> variants_ = {variant_of(0), variant_of(1)};
  Design design_{.paired = true, .sequential = plan_.series.runs == 0};
  std::array<Side, 2> sides_;
  double sample_weight_ = 1;
  std::string run_name_;
  Clock::time_point run_start_;
  Clock::duration longest_run_{};                         // of those that ended
  std::optional<std::pair<Profile, std::string>> first_;  // with its name
  Notes warnings_;
  std::optional<Note> overrun_;
  Rounds rounds_;
};

}  // namespace

Trial run_trial(const TrialPlan& plan, const Rounds::Announce& announce) {
  TrialRounds rounds(plan, announce);
  const TrialEnd end = rounds.run();
  return std::move(rounds).result(end);
}

}  // namespace callsift
