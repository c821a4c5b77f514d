#include "profiler/runs/measurement_verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/notes/make_note.hpp"
#include "model/system_files.hpp"
#include "model/text/printable.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/ranks/launchers.hpp"
#include "profiler/binaries/symbol_advice.hpp"
#include "profiler/recorder/sources/agent/kernel_trials.hpp"
#include "profiler/runs/machine/emulators.hpp"
#include "profiler/runs/machine/machine_watch.hpp"
#include "symbolizer/build_facts.hpp"

namespace callsift {
namespace {

constexpr double kHotShare = 0.25;
constexpr double kWorthOpeningShare = 0.1;
constexpr std::uint64_t kFewestSamples = 10;

std::string_view optimise_advice(const std::string& path) {
  return is_own(path) ? " Build with -O2 -g to measure what you would ship." : "";
}

struct ModuleHeat {
  std::vector<std::uint64_t> addresses;
  std::vector<double> shares;  // of the CPU time, at each address
  double share = 0;
};

std::map<ModuleId, ModuleHeat> heat_by_module(const Profile& profile) {
  const TreeCosts costs = tree_costs(profile, Metric::cpu);
  std::map<ModuleId, ModuleHeat> heat;
  if (costs.whole.samples < kFewestSamples) return heat;
  for (StackId stack = 0; stack < profile.stacks.size(); ++stack) {
    const Location& location = profile.locations[profile.stacks[stack].location];
    if (costs.self[stack].amount == 0 || location.module == kNone) continue;
    ModuleHeat& module = heat[location.module];
    module.addresses.push_back(location.address);
    module.shares.push_back(static_cast<double>(costs.self[stack].amount) /
                            static_cast<double>(costs.whole.amount));
    module.share += module.shares.back();
  }
  return heat;
}

std::optional<std::string> judge_hot_code(const Profile& profile,
                                          const symbolizer::Options& options) {
  double total = 0;
  std::pair<double, std::string> worst;
  for (const auto& [id, heat] : heat_by_module(profile)) {
    const Module& module = profile.modules[id];
    // The system's libraries are optimised, and their debug files are slow to open.
    const bool from_system =
        (is_packaged(module.path) && module.path.find("/lib") != std::string::npos) ||
        !glibc_part(module.path).empty();
    if (heat.share < kWorthOpeningShare || from_system || !module.image.empty()) continue;
    const std::vector<bool> unoptimised = symbolizer::unoptimised_at(
        {module.path, module.build_id, module.file_size, module.modified_ns}, heat.addresses,
        options);
    double share = 0;
    for (std::size_t i = 0; i < unoptimised.size(); ++i)
      share += unoptimised[i] ? heat.shares[i] : 0;
    total += share;
    worst = std::max(worst, {share, module.path});
  }
  if (total < kHotShare) return std::nullopt;
  return fmt::format("{:.0f}% of the time is in code built without optimisation, in {}.{}",
                     100 * total, base_name(worst.second), optimise_advice(worst.second));
}

Notes judge_recording(const Profile& profile, Conditions conditions,
                      const symbolizer::Options& options) {
  if (conditions.emulator.empty()) conditions.emulator = emulator_in(profile);
  Notes notes = judge_conditions(conditions);
  if (const auto note = launcher_note(profile)) notes.push_back(*note);
  if (!conditions.emulator.empty()) return notes;  // the samples are of the emulator's own code
  for (Note& note : judge_samples(profile, can_sample_faster(profile)))
    notes.push_back(std::move(note));
  if (const auto note = judge_hot_code(profile, options))
    notes.push_back(note_from_sentence(*note));
  return notes;
}

}  // namespace

bool can_sample_faster(const Profile& profile) {
  constexpr std::uint32_t kHighestHz = 10'000;
  const auto is_held_back = [](const Note& note) {
    return is_of(note, "tick_only") || is_of(note, "thinned");
  };
  return profile.run.frequency_hz < kHighestHz && kernel_trials().perf_clock.refusal.empty() &&
         std::ranges::none_of(profile.notes, is_held_back);
}

Judge judge_from_now(const CpuList& cpus, const symbolizer::Options& options) {
  return [watch = MachineWatch(cpus), options](const Profile& profile) {
    return judge_recording(profile, watch.conditions(profile), options);
  };
}

Notes judge_runs(const Conditions& conditions, const std::string& program) {
  Notes notes = judge_conditions(conditions);
  if (conditions.emulator.empty() && symbolizer::build_facts(program).mostly_unoptimised) {
    notes.push_back(note_from_sentence(fmt::format("{} was built without optimisation.{}",
                                                   base_name(program), optimise_advice(program))));
  }
  return notes;
}

Notes judge_recordings(const Conditions& conditions, const Notes& notes) {
  Notes all = judge_conditions(conditions);
  std::ranges::remove_copy(notes, std::back_inserter(all), NoteTopic::conditions, topic_of);
  return all;
}

}  // namespace callsift
