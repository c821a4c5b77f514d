#include "profiler/binaries/tail_calls.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "model/scripts.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/runtime_code.hpp"
#include "profiler/binaries/naming.hpp"
#include "symbolizer/file_search.hpp"
#include "symbolizer/x86_64/stubs.hpp"

namespace callsift {
namespace {

const Location& location_at(const Profile& profile, StackId stack) {
  return profile.locations[profile.stacks[stack].location];
}

/// The outermost node of the frames in runtime libraries at a stack's inner end, if it has a
/// caller.
StackId entry_to_runtime(const Profile& profile, StackId stack) {
  StackId entry = kNone;
  for (; stack != kNone; stack = profile.stacks[stack].caller) {
    if (!is_runtime(profile, Function{.module = location_at(profile, stack).module})) return entry;
    entry = stack;
  }
  return kNone;
}

template <typename Entry>
std::uint32_t index_of(const Entry& entry, std::vector<Entry>& table) {
  const auto index = static_cast<std::uint32_t>(std::ranges::find(table, entry) - table.begin());
  if (index == table.size()) table.push_back(entry);
  return index;
}

/// For each of a module's return addresses that follows a direct call, the function called.
void name_callees(Profile& profile, ModuleId id, const std::set<LocationId>& sites,
                  std::map<LocationId, Function>& callees) {
  const symbolizer::Binary binary = binary_of(profile, id);
  const symbolizer::ModuleFiles files = symbolizer::find_module_files(binary, {});
  if (!files.binary) return;
  std::vector<LocationId> direct;
  std::vector<std::uint64_t> addresses;  // each target, then the byte before it
  for (const LocationId site : sites) {
    const std::uint64_t target = direct_callee(*files.binary, profile.locations[site].address);
    if (target == 0) continue;
    direct.push_back(site);
    addresses.insert(addresses.end(), {target, target - 1});
  }
  const symbolizer::Names names = symbolizer::symbolize(binary, addresses);
  for (std::size_t index = 0; index < direct.size(); ++index) {
    // The opcode may have been the last byte of another instruction, but then no function begins
    // at the target.
    const std::uint32_t callee = names.frames[2 * index].front().function;
    if (callee == names.frames[2 * index + 1].front().function) continue;
    const auto& [name, definition, evidence] = names.functions[callee];
    const std::string& file = names.files[definition.file];
    callees[direct[index]] = {name, id, file.empty() ? kNone : index_of(file, profile.files),
                              definition.line};
  }
}

/// The function missing between a call to `called` and the frame `seen`, if there is one.
std::optional<Function> missing_function(const Profile& profile, const Function& called,
                                         const Function& seen) {
  constexpr std::string_view kStub = "@plt";
  if (!called.name.ends_with(kStub)) return called;
  const std::string name = called.name.substr(0, called.name.size() - kStub.size());
  if (name == seen.name) return std::nullopt;
  // A stub does not say in which library its function lies.
  if (is_openmp(profile, seen) && (name.starts_with("GOMP_") || name.starts_with("omp_"))) {
    return Function{name, seen.module};
  }
  const auto known = std::ranges::find(profile.functions, name, &Function::name);
  if (known == profile.functions.end() || is_runtime(profile, *known)) return std::nullopt;
  if (has_role(profile, known->module, ModuleRole::interpreter)) return std::nullopt;  // folded
  return *known;
}

/// Returns a copy of `stack` that has the function above its node `entry`.
StackId with_frame(Profile& profile, StackId stack, StackId entry, const Function& function) {
  const StackId above = profile.stacks[entry].caller;
  std::vector<LocationId> below;
  for (; stack != above; stack = profile.stacks[stack].caller) {
    below.push_back(profile.stacks[stack].location);
  }
  below.push_back(static_cast<LocationId>(profile.locations.size()));
  profile.locations.push_back(
      {.kind = LocationKind::label,
       .label = function.name,
       .frames = {{index_of(function, profile.functions), function.file, function.line}}});
  StackTable stacks(profile.stacks);
  for (; !below.empty(); below.pop_back()) stack = stacks.extend(stack, below.back());
  return stack;
}

}  // namespace

Profile restore_tail_calls(Profile profile) {
  std::map<StackId, StackId> entries;  // of the stacks with an object
  for (const Sample& sample : profile.samples) {
    if (sample.object != kNone) entries.try_emplace(sample.stack, kNone);
  }
  const auto site_of = [&](StackId entry) {
    return profile.stacks[profile.stacks[entry].caller].location;
  };
  std::map<ModuleId, std::set<LocationId>> sites;
  for (auto& [stack, entry] : entries) {
    entry = entry_to_runtime(profile, stack);
    if (entry == kNone) continue;
    const Location& site = profile.locations[site_of(entry)];
    if (site.kind == LocationKind::return_address && site.module != kNone) {
      sites[site.module].insert(site_of(entry));
    }
  }
  std::map<LocationId, Function> callees;
  for (const auto& [module, its_sites] : sites) name_callees(profile, module, its_sites, callees);

  std::map<StackId, StackId> restored;
  for (const auto& [stack, entry] : entries) {
    const auto called = entry == kNone ? callees.end() : callees.find(site_of(entry));
    std::optional<Function> missing;
    if (called != callees.end()) {
      const FunctionId seen = location_at(profile, entry).frames.front().function;
      missing = missing_function(profile, called->second, profile.functions[seen]);
    }
    restored[stack] = missing ? with_frame(profile, stack, entry, *missing) : stack;
  }
  for (Sample& sample : profile.samples) {
    if (sample.object != kNone) sample.stack = restored.at(sample.stack);
  }
  return profile;
}

}  // namespace callsift
