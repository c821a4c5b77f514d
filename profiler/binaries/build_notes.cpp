#include "profiler/binaries/build_notes.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "model/cancellation_stubs.hpp"
#include "model/kernel_code.hpp"
#include "model/notes/make_note.hpp"
#include "model/scripts.hpp"
#include "model/system_files.hpp"
#include "model/text/printable.hpp"
#include "profiler/binaries/naming.hpp"
#include "profiler/binaries/symbol_advice.hpp"
#include "symbolizer/build_facts.hpp"

namespace callsift {
namespace {

constexpr double kHotShare = 0.25;
constexpr double kWorthOpeningShare = 0.1;
constexpr std::uint64_t kFewestSamples = 10;

bool is_for_want_of_rules(StackEnd end) {
  return end == StackEnd::no_unwind_data || end == StackEnd::bad_unwind_data ||
         end == StackEnd::unreadable_memory;
}

// A caller always comes before its callees.
std::vector<ModuleId> outermost_modules(const Profile& profile) {
  std::vector<ModuleId> modules;
  modules.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) {
    const ModuleId outer = stack.caller < modules.size() ? modules[stack.caller] : kNone;
    const ModuleId own = profile.locations.at(stack.location).module;
    // A script's frames are known even beyond the native frame at which a walk ended.
    modules.push_back(outer != kNone || has_role(profile, own, ModuleRole::script) ? outer : own);
  }
  return modules;
}

struct ModuleShares {
  std::vector<std::uint64_t> addresses;
  std::vector<double> shares;  // of the CPU time, at each address
  double share = 0;
};

std::map<ModuleId, ModuleShares> shares_by_module(const Profile& profile) {
  const std::vector<double> shares = self_shares(profile);
  std::map<ModuleId, ModuleShares> modules;
  for (LocationId id = 0; id < shares.size(); ++id) {
    const Location& location = profile.locations[id];
    if (shares[id] == 0 || location.module == kNone) continue;
    ModuleShares& module = modules[location.module];
    module.addresses.push_back(location.address);
    module.shares.push_back(shares[id]);
    module.share += shares[id];
  }
  return modules;
}

}  // namespace

std::vector<double> self_shares(const Profile& profile) {
  std::vector<double> shares(profile.locations.size());
  double total = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::running || sample.stack >= profile.stacks.size()) continue;
    shares.at(profile.stacks[sample.stack].location) += static_cast<double>(sample.weight);
    total += static_cast<double>(sample.weight);
  }
  for (double& share : shares) share /= std::max(total, 1.0);
  return shares;
}

Notes truncation_notes(const Profile& profile, const std::set<ModuleId>& in_go) {
  const std::vector<ModuleId> outermost = outermost_modules(profile);
  std::map<ModuleId, double> cut_in;
  double total = 0, beyond_copy = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::running || sample.stack >= outermost.size()) continue;
    const auto weight = static_cast<double>(sample.weight);
    total += weight;
    if (is_for_want_of_rules(sample.end)) cut_in[outermost[sample.stack]] += weight;
    if (sample.end == StackEnd::beyond_copy) beyond_copy += weight;
  }
  Notes notes;
  const auto gives_reason = [](const Note& note) { return is_of(note, "deep_stacks_unread"); };
  if (beyond_copy > total * kNoticeableTimeShare &&
      std::ranges::none_of(profile.notes, gives_reason)) {
    notes.push_back(make_note("deep_stacks_changed", 100 * beyond_copy / total));
  }
  for (const auto& [module, weight] : cut_in) {
    if (is_kernel_module(profile, module)) continue;  // not one frame of the program was found
    if (module >= profile.modules.size() || weight <= total * kNoticeableTimeShare) continue;
    const std::string& path = profile.modules[module].path;
    if (in_go.contains(module)) {
      notes.push_back(make_note("go_stacks_cut", base_name(path), 100 * weight / total));
      continue;
    }
    const bool can_rebuild = path.starts_with('/') && is_user_built(path);
    notes.push_back(
        make_note("bad_unwind_rules", base_name(path), 100 * weight / total,
                  can_rebuild ? make_note("build_unwind_tables") : make_note("self_costs_right")));
  }
  return notes;
}

std::optional<Note> cancellation_stub_note(const Profile& profile) {
  if (profile.run.stacks) return std::nullopt;
  const std::vector<double> shares = self_shares(profile);
  double share = 0;
  for (LocationId id = 0; id < shares.size(); ++id) {
    if (is_cancellation_stub(profile, profile.locations[id])) share += shares[id];
  }
  return note_if(share >= kNoticeableTimeShare, "cancellation_stub", 100 * share);
}

std::optional<Note> unoptimised_code_note(const Profile& profile,
                                          const symbolizer::Options& options) {
  std::uint64_t samples = 0;
  for (const Sample& one : profile.samples) samples += one.state == State::running ? one.count : 0;
  if (samples < kFewestSamples) return std::nullopt;
  double total = 0;
  std::pair<double, std::string> worst;
  for (const auto& [id, time] : shares_by_module(profile)) {
    const Module& module = profile.modules[id];
    // The system's libraries are optimised, and their debug files are slow to open.
    const bool from_system =
        (is_packaged(module.path) && module.path.find("/lib") != std::string::npos) ||
        !glibc_part(module.path).empty() || is_kernel_module(profile, id) ||
        module.role == ModuleRole::script;
    if (time.share < kWorthOpeningShare || from_system || !module.image.empty()) continue;
    const std::vector<bool> unoptimised =
        symbolizer::unoptimised_at(binary_of(profile, id), time.addresses, options);
    const double share =
        std::inner_product(time.shares.begin(), time.shares.end(), unoptimised.begin(), 0.0);
    total += share;
    worst = std::max(worst, {share, module.path});
  }
  if (total < kHotShare) return std::nullopt;
  return make_note("unoptimised_code", base_name(worst.second), 100 * total,
                   note_if(is_user_built(worst.second), "build_optimised"));
}

std::optional<Note> unoptimised_program_note(const std::string& path) {
  if (!symbolizer::build_facts(path).mostly_unoptimised) return std::nullopt;
  return make_note("unoptimised_program", base_name(path),
                   note_if(is_user_built(path), "build_optimised"));
}

}  // namespace callsift
