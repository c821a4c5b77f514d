#include "profiler/analysis/comparison/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "formats/known_notes.hpp"
#include "formats/printable.hpp"
#include "formats/signals.hpp"
#include "profiler/analysis/comparison/measurements.hpp"

namespace callsift {
namespace {

bool says(const Profile& profile, std::string_view opening, std::string_view words = "") {
  return std::ranges::any_of(profile.notes, [&](std::string_view note) {
    return note.starts_with(opening) && note.find(words) != note.npos;
  });
}

bool is_cut(const Profile& profile) {
  return says(profile, kNoEndWords) || says(profile, kDamageWords) ||
         says(profile, kStoppedEarlyWords) || says(profile, "", kCutTextWords);
}

int fatal_signal(const Profile& profile) {
  const Run& run = profile.run;
  if (!profile.import)
    return run.signal != 0 ? run.signal : crash_in_status(run.exit_status.value_or(0));
  // An export keeps only the note.
  for (int signal = 1; signal < NSIG; ++signal) {
    if (says(profile, fmt::format("{} {} {} ", kProgramWords, kKilledWords, signal_name(signal)))) {
      return signal;
    }
  }
  return 0;
}

bool has_samples(const Profile& profile) {
  return std::ranges::any_of(
      profile.samples, [&](const Sample& sample) { return profile.import || sample.count > 0; });
}

/// Copies count, also if they were named again. Only a simulation gives the same samples twice.
bool is_same_run(const Profile& a, const Profile& b) {
  return a.run == b.run && a.samples == b.samples && !is_simulated(a) &&
         (!a.import || a.functions == b.functions);
}

/// Why the file is of no use whatever the others hold, or empty.
std::string own_flaw(const Profile& profile, const std::string& file) {
  if (is_cut(profile)) {
    return fmt::format(
        "'{}' is cut short or unfinished, so some of its run is missing. Record it again, and let "
        "the recorder end.",
        file);
  }
  if (is_violent(fatal_signal(profile))) {
    return fmt::format("The program in '{}' crashed: it {}. Mend that, and record it again.", file,
                       ending_of(profile));
  }
  if (has_samples(profile)) return {};
  return fmt::format(
      "'{}' has no samples. Record a longer run, or with --switches if the program only waits.",
      file);
}

void find_unlike_endings(std::span<const Profile> profiles, std::span<const std::string> files,
                         Evidence& evidence) {
  std::vector<std::string> endings;
  std::map<std::string, std::size_t> counts;
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    const bool is_flawed = !own_flaw(profiles[index], files[index]).empty();
    ++counts[endings.emplace_back(is_flawed ? "" : ending_of(profiles[index]))];
  }
  counts[""] = 0;
  const auto usual = std::ranges::max_element(
      endings, {}, [&](const std::string& ending) { return counts[ending]; });
  const std::size_t example = usual - endings.begin();
  for (std::size_t index = 0; index < endings.size(); ++index) {
    if (endings[index].empty() || endings[index] == *usual) continue;
    evidence.flaws.push_back(fmt::format(
        "The program in '{}' {}, but in '{}' it {}. They may not have done the same work: find out "
        "why, and record again.",
        files[index], endings[index], files[example], *usual));
  }
  if (profiles[example].run.exit_status.value_or(0) != 0 && counts[*usual] == profiles.size()) {
    evidence.warnings.push_back(fmt::format("In every run, the program {}.", *usual));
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

void find_unlike_circumstances(std::span<const Profile> profiles,
                               std::span<const std::string> files, Evidence& evidence) {
  for (const auto& [what, text_of] : kCircumstances) {
    std::string first;
    std::string_view first_file;
    for (std::size_t index = 0; index < profiles.size(); ++index) {
      const std::string text = profiles[index].import ? "" : text_of(profiles[index].run);
      if (first.empty()) {
        first = text;
        first_file = files[index];
      } else if (!text.empty() && text != first) {
        evidence.warnings.push_back(
            fmt::format("{}, which alone can change the costs: '{}' has {}, and '{}' has {}.", what,
                        first_file, first, files[index], text));
        break;
      }
    }
  }
}

}  // namespace

std::string ending_of(const Profile& profile) {
  const Run& run = profile.run;
  if (const int signal = fatal_signal(profile)) {
    return fmt::format("{} {}", kKilledWords, signal_name(signal));
  }
  if (!run.exit_status) return run.partial ? "was still running when the recording ended" : "";
  // A script may go on after the real program has crashed.
  return fmt::format("exited with status {}{}", *run.exit_status,
                     says(profile, kChildWords, kKilledWords) ? " after a child crashed" : "");
}

Evidence examine(std::span<const Profile> profiles, std::span<const std::string> files) {
  Evidence evidence;
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    const auto first = std::ranges::find_if(profiles.first(index), [&](const Profile& one) {
      return is_same_run(one, profiles[index]);
    });
    if (const std::size_t other = first - profiles.begin(); other != index) {
      evidence.flaws.push_back(fmt::format(
          "'{}' and '{}' are the same recording. Name each run once, and check that `record` wrote "
          "a new file.",
          files[other], files[index]));
    } else if (std::string flaw = own_flaw(profiles[index], files[index]); !flaw.empty()) {
      evidence.flaws.push_back(std::move(flaw));
    }
  }
  find_unlike_endings(profiles, files, evidence);
  find_unlike_circumstances(profiles, files, evidence);
  const auto partial =
      std::ranges::find_if(profiles, [](const Profile& one) { return one.run.partial; });
  if (partial != profiles.end()) {
    evidence.warnings.push_back(
        fmt::format("'{}' holds only a part of its run, so work outside that part is not compared.",
                    files[partial - profiles.begin()]));
  }
  return evidence;
}

}  // namespace callsift
