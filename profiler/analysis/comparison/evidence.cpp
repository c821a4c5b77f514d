#include "profiler/analysis/comparison/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <utility>

#include "model/notes/make_note.hpp"
#include "model/signals.hpp"
#include "model/text/printable.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/comparison/measurements.hpp"

namespace callsift {
namespace {

using Runs = std::span<const NamedRun>;

bool is_cut(const Profile& profile) {
  return std::ranges::count(profile.notes, NoteTopic::cut_short, topic_of) != 0;
}

/// The signal that a note on a killed process names, or 0.
int signal_in(const Note& note) {
  const double figure = note.figures.empty() ? 0 : note.figures.front();
  return figure > 0 && figure < NSIG ? static_cast<int>(figure) : 0;
}

int fatal_signal(const Profile& profile) {
  const Run& run = profile.run;
  if (!profile.import)
    return run.signal != 0 ? run.signal : crash_in_status(run.exit_status.value_or(0));
  // An export keeps only the note.
  for (const Note& note : profile.notes) {
    if (is_of(note, "program_killed")) return signal_in(note);
  }
  return 0;
}

/// Such as "exited with status 1". Empty if it is not known.
std::string ending_of(const Profile& profile) {
  const Run& run = profile.run;
  if (const int signal = fatal_signal(profile)) {
    return "was killed by " + signal_name(signal);
  }
  if (!run.exit_status) return run.partial ? "was still running when the recording ended" : "";
  return fmt::format("exited with status {}", *run.exit_status);
}

/// A script may go on after the real program has crashed. But parents kill their children, too.
const Note* crash_of_child(const Profile& profile) {
  const auto note = std::ranges::find_if(profile.notes, [](const Note& one) {
    return is_of(one, "child_killed") && signal_in(one) != SIGKILL;
  });
  return note != profile.notes.end() ? &*note : nullptr;
}

bool has_samples(const Profile& profile) {
  return std::ranges::any_of(
      profile.samples, [&](const Sample& sample) { return profile.import || sample.count > 0; });
}

/// Copies count, also if they were named again. Only a simulation gives the same samples twice.
bool is_same_run(const NamedRun& one, const NamedRun& other) {
  const Profile& a = one.profile;
  const Profile& b = other.profile;
  if (&a == &b || (is_simulated(a) && one.name == other.name)) return true;
  return a.run == b.run && a.samples == b.samples && !is_simulated(a) &&
         (!a.import || a.functions == b.functions);
}

/// Why the run is of no use whatever the others hold.
std::optional<Note> own_flaw(const Profile& profile, const std::string& name) {
  if (is_cut(profile)) return make_note("run_cut_short", name);
  if (is_violent(fatal_signal(profile))) {
    return make_note("run_crashed", name, ending_of(profile), make_note("mend_crash"));
  }
  const Note* child = crash_of_child(profile);
  if (child == nullptr) return std::nullopt;
  return make_note("child_crashed", name, *child, make_note("mend_crash"));
}

/// A pipeline or a script hides a command's failure. But commands such as `grep` fail as a matter
/// of course, so it is a flaw only if work is missing too.
void find_failed_children(Runs runs, Evidence& evidence) {
  constexpr double kMostOfTheWork = 0.9;
  const auto failures = [](const NamedRun& run) {
    return run.profile.run.machine ? run.profile.run.failed_children : UINT64_MAX;
  };
  const auto cpu = [](const NamedRun& run) {
    return static_cast<double>(tree_costs(run.profile, cpu_time()).whole.amount);
  };
  const NamedRun& best = *std::ranges::min_element(runs, {}, failures);
  bool has_warned = false;
  for (const NamedRun& run : runs) {
    if (failures(run) == failures(best) || !run.profile.run.machine || crash_of_child(run.profile))
      continue;
    const bool did_less = cpu(run) < kMostOfTheWork * cpu(best);
    const Note said = make_note("children_failed", run.name, failures(run), failures(best),
                                best.name, note_if(did_less, "did_less_work"));
    if (did_less) {
      evidence.flaws.push_back(said);
    } else if (!std::exchange(has_warned, true)) {
      evidence.warnings.push_back(said);
    }
  }
}

void find_unlike_endings(Runs runs, Evidence& evidence) {
  std::vector<std::string> endings;
  std::map<std::string, std::size_t> counts;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const bool is_flawed = own_flaw(runs[index].profile, runs[index].name).has_value();
    ++counts[endings.emplace_back(is_flawed ? "" : ending_of(runs[index].profile))];
  }
  counts[""] = 0;
  const auto usual = std::ranges::max_element(
      endings, {}, [&](const std::string& ending) { return counts[ending]; });
  const std::size_t example = usual - endings.begin();
  for (std::size_t index = 0; index < endings.size(); ++index) {
    if (endings[index].empty() || endings[index] == *usual) continue;
    evidence.flaws.push_back(
        make_note("endings_differ", runs[index].name, endings[index], runs[example].name, *usual));
  }
  if (runs[example].profile.run.exit_status.value_or(0) != 0 && counts[*usual] == runs.size()) {
    evidence.warnings.push_back(make_note("every_run_failed", "", *usual));
  }
}

/// Something that should be the same in every run. Its text is empty where it is not known.
struct Circumstance {
  std::string_view what;
  std::string (*text_of)(const Run&);
};

template <std::string Machine::*kField>
std::string machine_text(const Run& run) {
  return run.machine ? *run.machine.*kField : "";
}

std::string settings_text(const Run& run) {
  if (run.command.empty()) return {};
  return fmt::format("--{}stacks --{}switches{}{}", run.stacks ? "" : "no-",
                     run.switches ? "" : "no-", run.sharing ? " --sharing" : "",
                     run.frequency_hz != 0 ? fmt::format(" -F {}", run.frequency_hz) : "");
}

std::string arguments_text(const Run& run) {
  if (run.command.size() < 2) return run.command.empty() ? "" : "none";
  return printable_command({run.command.begin() + 1, run.command.end()});
}

constexpr std::array<Circumstance, 6> kCircumstances = {{
    {"The machines differ", machine_text<&Machine::host>},
    {"The machines' processors differ", machine_text<&Machine::processor>},
    {"The machines' kernels differ", machine_text<&Machine::kernel>},
    {"The numbers of CPUs differ",
     [](const Run& run) { return run.machine ? std::to_string(run.machine->cpus) : ""; }},
    {"The settings differ", settings_text},
    {"The programs' arguments differ", arguments_text},
}};

void find_unlike_circumstances(Runs runs, Evidence& evidence) {
  for (const auto& [what, text_of] : kCircumstances) {
    std::string first;
    std::string_view first_name;
    for (std::size_t index = 0; index < runs.size(); ++index) {
      const std::string text = runs[index].profile.import ? "" : text_of(runs[index].profile.run);
      if (first.empty()) {
        first = text;
        first_name = runs[index].name;
      } else if (!text.empty() && text != first) {
        evidence.warnings.push_back(
            make_note("circumstances_differ", what, first_name, first, runs[index].name, text));
        break;
      }
    }
  }
}

}  // namespace

Evidence examine_endings(Runs runs) {
  Evidence evidence;
  for (const auto& [profile, name] : runs) {
    if (auto flaw = own_flaw(profile, name)) evidence.flaws.push_back(std::move(*flaw));
  }
  find_unlike_endings(runs, evidence);
  find_failed_children(runs, evidence);
  return evidence;
}

Evidence examine(Runs runs) {
  Evidence evidence = examine_endings(runs);
  for (const NamedRun& run : runs) {
    const NamedRun& first =
        *std::ranges::find_if(runs, [&](const NamedRun& other) { return is_same_run(other, run); });
    if (&first != &run) {
      evidence.flaws.push_back(make_note("same_recording", first.name, run.name));
    } else if (!has_samples(run.profile) && !is_cut(run.profile)) {
      evidence.flaws.push_back(make_note("no_samples", run.name));
    }
  }
  find_unlike_circumstances(runs, evidence);
  const auto partial =
      std::ranges::find_if(runs, [](const NamedRun& run) { return run.profile.run.partial; });
  if (partial != runs.end()) {
    evidence.warnings.push_back(make_note("partial_run", partial->name));
  }
  return evidence;
}

}  // namespace callsift
