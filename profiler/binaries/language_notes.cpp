#include "profiler/binaries/language_notes.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <map>
#include <set>

#include "model/notes/make_note.hpp"
#include "model/system_files.hpp"
#include "model/text/printable.hpp"
#include "profiler/binaries/build_notes.hpp"
#include "symbolizer/file_search.hpp"

namespace callsift {
namespace {

/// Known by its runtime's functions, which are exported and so outlast stripping, whatever the
/// program that holds them is called.
struct Language {
  std::string_view name;
  std::array<std::string_view, 4> runs_it;  // a stack that holds one is under its code
  /// For one whose code cuts stacks short, so that they lack those functions: a text among its
  /// runtime's constants.
  std::string_view text;
  KnownKind advice;
  bool has_symbols = false;  // its functions are the program's own
};

constexpr Language kLanguages[] = {
    {"Ruby", {"rb_vm_exec", "ruby_run_node"}, {}, "profile_ruby"},
    {"R", {"Rf_eval"}, {}, "profile_r"},
    {"LuaJIT", {}, "LuaJIT 2.", "profile_luajit"},
    {"Lua", {"lua_pcallk", "lua_pcall", "lua_resume", "luaV_execute"}, {}, "profile_lua"},
    {"Perl", {"Perl_runops_standard", "Perl_runops_debug"}, {}, "profile_perl"},
    {"PHP", {"execute_ex", "zend_execute"}, {}, "profile_php"},
    {"Tcl", {"TclNRRunCallbacks", "TclExecuteByteCode"}, {}, "profile_tcl"},
    {"Haskell", {"scheduleWaitThread"}, "Ignoring GHCRTS variable", "profile_haskell", true},
};
constexpr std::size_t kCount = std::size(kLanguages);
using Languages = std::bitset<kCount>;

constexpr std::size_t row_of(std::string_view name) {
  return std::ranges::find(kLanguages, name, &Language::name) - std::begin(kLanguages);
}

Languages run_by(const Function& function) {
  Languages found;
  for (std::size_t row = 0; row < kCount; ++row) {
    found[row] = std::ranges::count(kLanguages[row].runs_it, function.name) != 0;
  }
  return found;
}

// A caller always comes before its callees.
std::vector<Languages> languages_of_stacks(const Profile& profile) {
  std::vector<Languages> of_functions, of_stacks;
  for (const Function& function : profile.functions) of_functions.push_back(run_by(function));
  for (const Stack& stack : profile.stacks) {
    Languages found = stack.caller < of_stacks.size() ? of_stacks[stack.caller] : Languages{};
    for (const SourceFrame& frame : profile.locations.at(stack.location).frames) {
      found |= of_functions.at(frame.function);
    }
    of_stacks.push_back(found);
  }
  return of_stacks;
}

Languages spelled_in(const symbolizer::Binary& binary, const symbolizer::Options& options) {
  Languages found;
  const symbolizer::ModuleFiles files = symbolizer::find_module_files(binary, options);
  const symbolizer::Section* constants = files.binary ? files.binary->section(".rodata") : nullptr;
  for (std::size_t row = 0; constants != nullptr && row < kCount; ++row) {
    const std::string_view text = kLanguages[row].text;
    found[row] = !text.empty() && memmem(constants->bytes.data(), constants->bytes.size(),
                                         text.data(), text.size()) != nullptr;
  }
  return found;
}

struct ProcessTime {
  std::array<double, kCount> under{};
  double total = 0;
  double cut_short = 0;
  double astray = 0;  // of that, for another reason than a file's want of rules
};

std::map<ProcessId, ProcessTime> time_by_process(const Profile& profile) {
  const std::vector<Languages> of_stacks = languages_of_stacks(profile);
  std::map<ProcessId, ProcessTime> times;
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::running || sample.stack >= of_stacks.size() ||
        sample.thread >= profile.threads.size()) {
      continue;
    }
    ProcessTime& time = times[profile.threads[sample.thread].process];
    const auto weight = static_cast<double>(sample.weight);
    time.total += weight;
    const Languages found = of_stacks[sample.stack];
    for (std::size_t row = 0; found.any() && row < kCount; ++row) {
      if (found[row]) time.under[row] += weight;
    }
    if (found.any() || sample.end <= StackEnd::too_deep || sample.end >= StackEnd::busy) continue;
    time.cut_short += weight;
    if (sample.end != StackEnd::no_unwind_data) time.astray += weight;
  }
  return times;
}

}  // namespace

void add_language_notes(const Profile& profile, const OpenModules& open_modules,
                        const symbolizer::Options& options, Notes& notes) {
  constexpr std::size_t kLua = row_of("Lua"), kLuaJit = row_of("LuaJIT");
  constexpr std::size_t kHaskell = row_of("Haskell");
  std::map<ProcessId, ProcessTime> times = time_by_process(profile);
  double total = 0;
  for (const auto& [process, time] : times) total += time.total;

  // Files are opened only for a process that shows a sign of those two.
  std::map<ModuleId, Languages> of_modules;
  std::map<ProcessId, Languages> of_processes;
  std::set<std::string, std::less<>> their_files;
  for (const Mapping& mapping : profile.mappings) {
    const ProcessTime& time = times[mapping.process];
    if (mapping.module >= profile.modules.size()) continue;
    const Module& module = profile.modules[mapping.module];
    const auto is_nameless = [&](const Note& note) {
      return is_of(note, "no_symbols") && note.subject == base_name(module.path);
    };
    if (time.cut_short + time.under[kLua] + time.under[kHaskell] <= time.total / 100 &&
        std::ranges::none_of(notes, is_nameless)) {
      continue;
    }
    if (!module.path.starts_with('/') || !glibc_part(module.path).empty()) continue;
    const auto [entry, is_new] = of_modules.try_emplace(mapping.module);
    if (is_new)
      entry->second = spelled_in(binary_of(profile, mapping.module, open_modules), options);
    of_processes[mapping.process] |= entry->second;
  }
  for (const Mapping& mapping : profile.mappings) {
    // A Haskell program may have its runtime in one library, and its own code in others.
    if (mapping.module < profile.modules.size() &&
        (of_processes[mapping.process][kHaskell] || of_modules[mapping.module].any())) {
      their_files.emplace(base_name(profile.modules[mapping.module].path));
    }
  }

  std::array<double, kCount> under{};
  for (auto& [process, time] : times) {
    const Languages spelled = of_processes[process];
    if (spelled[kLuaJit]) time.under[kLuaJit] = std::exchange(time.under[kLua], 0) + time.astray;
    if (spelled[kHaskell]) time.under[kHaskell] = time.total;
    for (std::size_t row = 0; row < kCount; ++row) under[row] += time.under[row];
  }
  std::erase_if(notes, [&](const Note& note) {
    return (is_of(note, "bad_unwind_rules") || is_of(note, "no_debug_info")) &&
           their_files.contains(note.subject);
  });
  for (std::size_t row = 0; row < kCount; ++row) {
    if (under[row] <= total * kNoticeableTimeShare) continue;
    const Language& language = kLanguages[row];
    const KnownKind kind =
        language.has_symbols ? KnownKind("unseen_callers") : KnownKind("unseen_language");
    notes.insert(notes.begin(), make_note(kind, language.name, 100 * under[row] / total,
                                          make_note(language.advice)));
  }
}

}  // namespace callsift
