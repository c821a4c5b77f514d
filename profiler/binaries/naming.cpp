#include "profiler/binaries/naming.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <thread>
#include <tuple>
#include <unordered_map>

#include "model/cache_lines.hpp"
#include "model/cancellation_stubs.hpp"
#include "model/kernel_code.hpp"
#include "model/notes/make_note.hpp"
#include "model/scripts.hpp"
#include "model/text/printable.hpp"
#include "profiler/binaries/build_notes.hpp"
#include "profiler/binaries/language_notes.hpp"
#include "profiler/binaries/openmp_note.hpp"
#include "profiler/binaries/symbol_advice.hpp"

namespace callsift {
namespace {

constexpr std::string_view kUnknownCode = "[unknown code]";
constexpr std::size_t kMostNotes = 4;

/// All that is asked about one module, and the answers.
struct ModuleWork {
  ModuleId module = kNone;
  std::vector<LocationId> locations;
  std::vector<std::uint64_t> code;
  std::vector<WaitObjectId> objects;
  std::vector<std::uint64_t> data;
  symbolizer::Names names;
};

bool is_module_code(const Profile& profile, const Location& location) {
  return location.kind != LocationKind::label && location.module < profile.modules.size() &&
         profile.modules[location.module].path != kJitPath &&
         !has_role(profile, location.module, ModuleRole::script) &&
         !is_kernel_module(profile, location.module);
}

std::vector<ModuleWork> gather_work(const Profile& profile) {
  std::vector<ModuleWork> work(profile.modules.size());
  for (ModuleId id = 0; id < work.size(); ++id) work[id].module = id;
  for (LocationId id = 0; id < profile.locations.size(); ++id) {
    const Location& location = profile.locations[id];
    if (!is_module_code(profile, location)) continue;
    // What follows a call may be another line, or after a call that never returns, another
    // function.
    const bool past_call = location.kind == LocationKind::return_address && location.address > 0;
    work[location.module].locations.push_back(id);
    work[location.module].code.push_back(location.address - (past_call ? 1 : 0));
  }
  for (WaitObjectId id = 0; id < profile.wait_objects.size(); ++id) {
    const WaitObject& object = profile.wait_objects[id];
    if (object.module >= work.size()) continue;
    work[object.module].objects.push_back(id);
    work[object.module].data.push_back(object.elf_address);
  }
  std::erase_if(work, [](const ModuleWork& one) { return one.code.empty() && one.data.empty(); });
  return work;
}

// A new thread's stack is as small as `ulimit -s`, and libdw takes over 128 KiB for a line table.
std::size_t most_threads() {
  constexpr rlim_t kEnoughStack = 2 << 20;
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  return stack.rlim_cur >= kEnoughStack ? std::thread::hardware_concurrency() : 1;
}

void symbolize_in_parallel(std::vector<ModuleWork>& work, const Profile& profile,
                           const OpenModules& open_modules, const symbolizer::Options& options,
                           EarlyOpening& early) {
  std::atomic<std::size_t> next = 0;
  const auto symbolize_rest = [&] {
    for (std::size_t i = next++; i < work.size(); i = next++) {
      const auto opened = early.take(work[i].module);
      work[i].names = opened
                          ? opened->symbolize(work[i].code, work[i].data)
                          : symbolizer::symbolize(binary_of(profile, work[i].module, open_modules),
                                                  work[i].code, work[i].data, options);
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < std::min(work.size(), most_threads()); ++i) {
    others.push_back(std::async(symbolize_rest));  // deferred, where no thread can be started
  }
  symbolize_rest();
  for (std::future<void>& other : others) other.get();
}

void store_names(const std::vector<ModuleWork>& work, Profile& profile) {
  std::unordered_map<std::string_view, FileId> file_ids;
  for (const ModuleWork& one : work) {
    std::vector<FileId> files;
    for (const std::string& path : one.names.files) {
      const auto [known, is_new] = file_ids.try_emplace(path, kNone);
      if (is_new && !path.empty()) {
        known->second = static_cast<FileId>(profile.files.size());
        profile.files.push_back(path);
      }
      files.push_back(known->second);
    }
    const auto first = static_cast<FunctionId>(profile.functions.size());
    for (const symbolizer::Function& function : one.names.functions) {
      profile.functions.push_back(
          {function.name, one.module, files[function.definition.file], function.definition.line});
    }
    for (std::size_t i = 0; i < one.locations.size(); ++i) {
      for (const auto& [function, position] : one.names.frames[i]) {
        profile.locations[one.locations[i]].frames.push_back(
            {first + function, files[position.file], position.line});
      }
    }
    for (std::size_t i = 0; i < one.objects.size(); ++i) {
      profile.wait_objects[one.objects[i]].symbol = one.names.variables[i];
    }
  }
}

// A method that was compiled several times is one function. The kernel's names are stored alike.
void name_generated_code(Profile& profile) {
  std::map<std::pair<ModuleId, std::string_view>, FunctionId> functions;
  for (const JitFunction& code : profile.jit_functions) {
    const auto [known, is_new] =
        functions.try_emplace({code.module, code.name}, profile.functions.size());
    if (is_new) profile.functions.push_back({code.name, code.module});
    for (const LocationId id : code.locations) profile.locations[id].frames = {{known->second}};
  }
}

// A script's locations carry their own names.
void name_scripts(Profile& profile) {
  std::map<ModuleId, FileId> files;
  std::map<std::tuple<ModuleId, std::string_view, std::uint32_t>, FunctionId> functions;
  for (Location& location : profile.locations) {
    if (!has_role(profile, location.module, ModuleRole::script)) continue;
    const auto [file, is_new_file] = files.try_emplace(location.module, profile.files.size());
    if (is_new_file) profile.files.push_back(profile.modules[location.module].path);
    const auto [known, is_new] = functions.try_emplace(
        {location.module, location.label, location.first_line}, profile.functions.size());
    if (is_new) {
      profile.functions.push_back({location.label.empty() ? "???" : location.label, location.module,
                                   file->second, location.first_line});
    }
    location.frames = {{known->second, file->second, static_cast<std::uint32_t>(location.address)}};
  }
}

void name_unknown_kernel_code(Profile& profile) {
  std::map<ModuleId, FunctionId> functions;
  for (Location& location : profile.locations) {
    if (!location.frames.empty() || !is_kernel_module(profile, location.module)) continue;
    const auto [known, is_new] = functions.try_emplace(location.module, profile.functions.size());
    if (is_new) profile.functions.push_back({std::string(kUnknownKernelCode), location.module});
    location.frames = {{known->second}};
  }
}

void name_locations_outside_modules(Profile& profile) {
  std::unordered_map<std::string_view, FunctionId> functions;
  for (Location& location : profile.locations) {
    if (!location.frames.empty()) continue;
    const bool labelled = location.kind == LocationKind::label && !location.label.empty();
    const std::string_view name = labelled ? location.label : kUnknownCode;
    const auto [known, is_new] = functions.try_emplace(name, profile.functions.size());
    if (is_new) profile.functions.push_back({std::string(name)});
    location.frames = {{known->second}};
  }
}

/// The static data that several threads used.
void name_shared_data(Profile& profile, const OpenModules& open_modules,
                      const symbolizer::Options& options) {
  std::map<ModuleId, std::set<std::uint64_t>> wanted;
  for (const LineSamples& line : lines_of_several_threads(profile)) {
    const Mapping* mapping = mapping_of(profile, line);
    if (mapping == nullptr) continue;
    for (const LineSample& sample : line.samples) {
      wanted[mapping->module].insert(line.address + sample.offset - mapping->bias);
    }
  }
  profile.accesses.names.clear();
  for (const auto& [id, distinct] : wanted) {
    const std::vector<std::uint64_t> addresses(distinct.begin(), distinct.end());
    const auto names =
        symbolizer::name_data(binary_of(profile, id, open_modules), addresses, options);
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      if (names[i].variable.empty()) continue;
      profile.accesses.names.push_back({id, addresses[i], names[i].variable, names[i].member});
    }
  }
}

/// A note, or none, and the share of the time that it is about.
std::pair<double, std::optional<Note>> note_on(const ModuleWork& work, const Module& module,
                                               const std::vector<double>& shares,
                                               bool asked_debuginfod) {
  const symbolizer::Names& names = work.names;
  double nameless = 0;
  double undescribed = 0;
  for (std::size_t i = 0; i < work.locations.size(); ++i) {
    const auto evidence = names.functions[names.frames[i].front().function].evidence;
    if (evidence == symbolizer::Evidence::none) nameless += shares[work.locations[i]];
    if (evidence != symbolizer::Evidence::debug_info) undescribed += shares[work.locations[i]];
  }
  const std::string_view name = base_name(module.path);
  std::optional<Note> note;
  if (!names.file_problem.empty()) {
    note = make_note("unusable_binary", module.path, names.file_problem);
  } else if (!module.image.empty()) {
    // Nothing can be installed for the vDSO.
  } else if (names.has_go_code && !names.has_go_tables) {
    note = make_note("go_tables_unread", name);
  } else if (!names.debug_problem.empty() &&
             (undescribed >= kNoticeableTimeShare || looks_user_built(module.path))) {
    note = make_note("debug_info_unread", name, names.debug_problem);
  } else if (nameless >= kNoticeableTimeShare) {
    note =
        make_note("no_symbols", name, 100 * nameless, symbol_advice(module.path, asked_debuginfod));
  } else if (undescribed >= kNoticeableTimeShare && names.files.size() == 1 &&
             is_user_built(module.path)) {
    note = make_note("no_debug_info", name);
  }
  return {undescribed, note};
}

Notes notes_on_names(const std::vector<ModuleWork>& work, const Profile& profile,
                     bool asked_debuginfod) {
  std::vector<double> shares = self_shares(profile);
  for (LocationId id = 0; id < shares.size(); ++id) {
    if (is_folded(profile, profile.locations[id])) shares[id] = 0;  // its name is not missed
  }
  std::multimap<double, Note, std::greater<>> by_share;
  for (const ModuleWork& one : work) {
    const auto [share, note] = note_on(one, profile.modules[one.module], shares, asked_debuginfod);
    if (note) by_share.emplace(share, *note);
  }
  Notes notes;
  for (auto& [share, note] : by_share) notes.push_back(std::move(note));
  if (notes.size() > kMostNotes) {
    notes.resize(kMostNotes - 1);
    notes.push_back(make_note("more_unnamed", by_share.size() - notes.size()));
  }
  return notes;
}

}  // namespace

symbolizer::Binary binary_of(const Profile& profile, ModuleId id, const OpenModules& open_modules) {
  const Module& module = profile.modules[id];
  const auto open = open_modules.find(id);
  return {module.path,        module.build_id, module.file_size,
          module.modified_ns, module.image,    open == open_modules.end() ? -1 : open->second};
}

void EarlyOpening::offer(ModuleId id, const Module& module, int descriptor,
                         const symbolizer::Options& options) {
  constexpr std::uint64_t kLargestFile = 4 << 20;
  if (module.file_size > kLargestFile || !module.image.empty() || options.debuginfod ||
      opened_.contains(id) || most_threads() == 1 ||
      (latest_ != kNone &&
       opened_.at(latest_).wait_for(std::chrono::seconds(0)) == std::future_status::timeout)) {
    return;
  }
  const symbolizer::Binary binary{
      module.path, module.build_id, module.file_size, module.modified_ns, {}, descriptor};
  opened_[latest_ = id] =
      std::async([=] { return std::make_unique<symbolizer::OpenedBinary>(binary, options); });
}

std::unique_ptr<symbolizer::OpenedBinary> EarlyOpening::take(ModuleId id) {
  const auto found = opened_.find(id);
  return found != opened_.end() ? found->second.get() : nullptr;
}

Notes name_profile(Profile& profile, const OpenModules& open_modules,
                   const symbolizer::Options& options, EarlyOpening early) {
  std::vector<ModuleWork> work = gather_work(profile);
  symbolize_in_parallel(work, profile, open_modules, options, early);

  profile.files.clear();
  profile.functions.clear();
  for (Location& location : profile.locations) location.frames.clear();
  for (WaitObject& object : profile.wait_objects) object.symbol.clear();
  store_names(work, profile);
  name_generated_code(profile);
  name_scripts(profile);
  name_unknown_kernel_code(profile);
  name_locations_outside_modules(profile);
  name_shared_data(profile, open_modules, options);
  skip_cancellation_stubs(profile);
  Notes notes = notes_on_names(work, profile, options.debuginfod);
  if (auto note = cancellation_stub_note(profile)) notes.push_back(std::move(*note));
  std::set<ModuleId> in_go;
  for (const ModuleWork& one : work) {
    if (one.names.has_go_code) in_go.insert(one.module);
  }
  std::ranges::move(truncation_notes(profile, in_go), std::back_inserter(notes));
  if (auto note = openmp_note(profile)) notes.push_back(std::move(*note));
  add_language_notes(profile, open_modules, options, notes);
  return notes;
}

}  // namespace callsift
