#include "profiler/binaries/truncation_notes.hpp"

#include <fmt/format.h>

#include <map>

#include "profiler/binaries/symbol_advice.hpp"

namespace callsift {
namespace {

constexpr double kNoticeableShare = 0.05;

bool blames_rules(StackEnd end) {
  return end == StackEnd::no_unwind_data || end == StackEnd::bad_unwind_data ||
         end == StackEnd::unreadable_memory;
}

// A caller always comes before its callees.
std::vector<ModuleId> outermost_modules(const Profile& profile) {
  std::vector<ModuleId> modules;
  modules.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) {
    const ModuleId outer = stack.caller < modules.size() ? modules[stack.caller] : kNone;
    modules.push_back(outer != kNone ? outer : profile.locations.at(stack.location).module);
  }
  return modules;
}

}  // namespace

Notes truncation_notes(const Profile& profile) {
  const std::vector<ModuleId> outermost = outermost_modules(profile);
  std::map<ModuleId, double> cut_in;
  double total = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::running || sample.stack >= outermost.size()) continue;
    const auto weight = static_cast<double>(sample.weight);
    total += weight;
    if (blames_rules(sample.end)) cut_in[outermost[sample.stack]] += weight;
  }
  Notes notes;
  for (const auto& [module, weight] : cut_in) {
    if (module >= profile.modules.size() || weight <= total * kNoticeableShare) continue;
    const std::string& path = profile.modules[module].path;
    const bool can_rebuild = path.starts_with('/') && is_own(path);
    notes.push_back(note_from_sentence(fmt::format(
        "{:.0f}% of the stacks end in {}, whose unwind rules are missing or wrong there. {}",
        100 * weight / total, path.substr(path.rfind('/') + 1),
        can_rebuild
            ? "Build it with -fasynchronous-unwind-tables, and give its assembly .cfi directives."
            : "Self costs are still right.")));
  }
  return notes;
}

}  // namespace callsift
