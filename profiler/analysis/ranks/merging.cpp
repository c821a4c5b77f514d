#include "profiler/analysis/ranks/merging.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "model/notes/make_note.hpp"
#include "model/trees/stack_tree.hpp"

namespace callsift {
namespace {

/// For one table of the profile being added: each entry's index in the merged table.
class NewIds {
 public:
  std::uint32_t operator()(std::uint32_t old) const { return old == kNone ? kNone : ids_[old]; }

  void add(std::uint32_t id) { ids_.push_back(id); }

  template <typename Entry, typename Key>
  void intern(Entry& entry, Key key, std::map<Key, std::uint32_t>& known,
              std::vector<Entry>& table) {
    const auto [found, is_new] = known.try_emplace(std::move(key), table.size());
    if (is_new) table.push_back(std::move(entry));
    add(found->second);
  }

 private:
  std::vector<std::uint32_t> ids_;
};

template <typename Entry>
std::uint32_t size_of(const std::vector<Entry>& table) {
  return static_cast<std::uint32_t>(table.size());
}

std::string first_rank(const Profile& part) {
  return part.processes.empty() ? "a recording of nothing" : part.processes.front().rank;
}

class Merger {
 public:
  explicit Merger(const Run& first) : merged_{.run = first} {
    merged_.run.duration_ns = 0;
    merged_.run.cost = {};
    merged_.run.probe_cycles = 0;
    merged_.run.failed_children = 0;
    merged_.run.finished = true;
    merged_.run.sharing = false;  // registers mean nothing outside their own run
  }

  void add(Profile part, std::uint64_t offset_ns) {
    ++parts_;
    add_run(part.run, offset_ns);
    if (part.run.sharing) part.notes.push_back(make_note("registers_dropped"));
    for (Note& note : part.notes) add_note(std::move(note), part);
    const NewIds modules = add_modules(part);
    add_happenings(part, modules, add_stacks(part, modules), offset_ns);
  }

  std::uint64_t duration_ns() const { return merged_.run.duration_ns; }

  Profile take() && {
    // "The recording has no end" is of use only with the name of the rank that was cut short.
    for (const auto& [likeness, note] : notes_) {
      if (note.parts == parts_) continue;
      merged_.notes[note.index].more.push_back(
          note.parts == 1 ? make_note("in_rank", note.first_rank)
                          : make_note("in_ranks", note.first_rank, note.parts - 1));
    }
    return std::move(merged_);
  }

 private:
  void add_run(const Run& part, std::uint64_t offset_ns) {
    Run& run = merged_.run;
    run.duration_ns = std::max(run.duration_ns, offset_ns + part.duration_ns);
    run.frequency_hz = std::min(run.frequency_hz, part.frequency_hz);
    run.stacks = run.stacks || part.stacks;
    run.links = run.links && part.links;
    run.partial = run.partial || part.partial;
    run.failed_children += part.failed_children;
    if (run.exit_status.value_or(0) == 0 || (run.signal == 0 && part.signal != 0)) {
      run.exit_status = part.exit_status;
      run.signal = part.signal;
    }
    run.cost = {run.cost.handler_ns + part.cost.handler_ns,
                run.cost.unwind_ns + part.cost.unwind_ns,
                run.cost.recorder_ns + part.cost.recorder_ns};
  }

  /// A thousand ranks would say the same thing a thousand times, each with its own figures.
  void add_note(Note note, const Profile& part) {
    const auto [known, is_new] =
        notes_.try_emplace(likeness_of(note), KnownNote{merged_.notes.size(), first_rank(part)});
    if (std::exchange(known->second.last_part, parts_) != parts_) ++known->second.parts;
    if (is_new) return merged_.notes.push_back(std::move(note));
    Note& kept = merged_.notes[known->second.index];
    const bool says_so = !kept.more.empty() && is_of(kept.more.back(), "other_figures");
    if (!says_so && wording_of(kept) != wording_of(note)) {
      kept.more.push_back(make_note("other_figures"));
    }
  }

  NewIds add_modules(Profile& part) {
    NewIds ids;
    for (Module& module : part.modules) {
      // Copies of one build on different hosts are one module, wherever they lie.
      ModuleKey key = module.build_id.empty()
                          ? ModuleKey{module.path, module.file_size, module.modified_ns}
                          : ModuleKey{module.build_id, 0, 0};
      ids.intern(module, std::move(key), modules_, merged_.modules);
    }
    return ids;
  }

  NewIds add_stacks(Profile& part, const NewIds& modules) {
    NewIds files, functions, locations, stacks;
    for (std::string& file : part.files) files.intern(file, file, files_, merged_.files);
    for (Function& one : part.functions) {
      one = {one.name, modules(one.module), files(one.file), one.line};
      functions.intern(one, FunctionKey{one.name, one.module, one.file, one.line}, functions_,
                       merged_.functions);
    }
    for (Location& one : part.locations) {
      one.module = modules(one.module);
      LocationKey key{one.kind, one.module, one.address, {}};
      for (SourceFrame& frame : one.frames) {
        frame = {functions(frame.function), files(frame.file), frame.line};
        std::get<3>(key).insert(std::get<3>(key).end(), {frame.function, frame.file, frame.line});
      }
      locations.intern(one, std::move(key), locations_, merged_.locations);
    }
    for (JitFunction& one : part.jit_functions) {
      one.module = modules(one.module);
      for (LocationId& location : one.locations) location = locations(location);
      merged_.jit_functions.push_back(std::move(one));
    }
    for (const Stack& one : part.stacks) {
      stacks.add(stacks_.extend(stacks(one.caller), locations(one.location)));
    }
    return stacks;
  }

  void add_happenings(Profile& part, const NewIds& modules, const NewIds& stacks,
                      std::uint64_t offset_ns) {
    const ProcessId first_process = size_of(merged_.processes);
    const ThreadId first_thread = size_of(merged_.threads);
    const WaitObjectId first_object = size_of(merged_.wait_objects);
    for (Process& process : part.processes) merged_.processes.push_back(std::move(process));
    for (Mapping& mapping : part.mappings) {
      mapping.process += first_process;
      mapping.module = modules(mapping.module);
      mapping.time_ns += offset_ns;
      merged_.mappings.push_back(mapping);
    }
    for (Thread& thread : part.threads) {
      thread.process += first_process;
      thread.start_ns += offset_ns;
      thread.end_ns += offset_ns;
      merged_.threads.push_back(std::move(thread));
    }
    for (WaitObject& object : part.wait_objects) {
      object.process += first_process;
      object.module = modules(object.module);
      merged_.wait_objects.push_back(std::move(object));
    }
    const RegionPathId first_path = size_of(merged_.region_paths);
    for (RegionPath& path : part.region_paths) {
      if (path.outer != kNone) path.outer += first_path;
      merged_.region_paths.push_back(std::move(path));
    }
    for (RegionPasses& passes : part.regions) {
      passes.process += first_process;
      merged_.regions.push_back(std::move(passes));
    }
    for (Link& link : part.history.links) {
      for (std::uint64_t* time_ns : {&link.time_ns, &link.began_ns, &link.from_ns})
        *time_ns += offset_ns;
      link.thread += first_thread;
      link.from += first_thread;
      merged_.history.links.push_back(link);
    }
    for (Turn& turn : part.history.turns) {
      turn.thread += first_thread;
      turn.start_ns += offset_ns;
      merged_.history.turns.push_back(turn);
    }
    for (EventLoop& loop : part.event_loops) {
      loop.thread += first_thread;
      merged_.event_loops.push_back(std::move(loop));
    }
    for (Traffic& traffic : part.traffic) {
      traffic.object += first_object;
      merged_.traffic.push_back(traffic);
    }
    for (Sample& sample : part.samples) {
      if (sample.region != kNone) sample.region += first_path;
      sample.time_ns += offset_ns;
      sample.thread += first_thread;
      sample.stack = stacks(sample.stack);
      if (sample.object != kNone) sample.object += first_object;
      merged_.samples.push_back(sample);
    }
  }

  using ModuleKey = std::tuple<std::string, std::uint64_t, std::int64_t>;
  using FunctionKey = std::tuple<std::string, ModuleId, FileId, std::uint32_t>;
  using LocationKey = std::tuple<LocationKind, ModuleId, std::uint64_t, std::vector<std::uint32_t>>;

  struct KnownNote {
    std::size_t index = 0;
    std::string first_rank;
    std::size_t parts = 0;  // that have it, however often
    std::size_t last_part = 0;
  };

  Profile merged_;
  std::size_t parts_ = 0;
  std::map<std::string, KnownNote> notes_;
  std::map<ModuleKey, ModuleId> modules_;
  std::map<std::string, FileId> files_;
  std::map<FunctionKey, FunctionId> functions_;
  std::map<LocationKey, LocationId> locations_;
  StackTable stacks_{merged_.stacks};
};

}  // namespace

Profile merge_profiles(std::vector<Profile> profiles) {
  std::ranges::stable_sort(profiles, {},
                           [](const Profile& one) { return one.run.started_unix_ns; });
  Merger merger(profiles.front().run);
  auto previous_start = static_cast<std::uint64_t>(profiles.front().run.started_unix_ns);
  std::uint64_t offset_ns = 0;
  const std::string earliest = first_rank(profiles.front());
  std::vector<std::string> after_gaps;
  for (Profile& profile : profiles) {
    const auto start = static_cast<std::uint64_t>(profile.run.started_unix_ns);
    offset_ns += start - previous_start;
    if (offset_ns > merger.duration_ns()) {
      offset_ns = merger.duration_ns();
      after_gaps.push_back(first_rank(profile));
    }
    previous_start = start;
    merger.add(std::move(profile), offset_ns);
  }
  Profile merged = std::move(merger).take();
  // A job's ranks all overlap, and repeated runs never do. A job with fewer ranks than the one
  // before leaves some of the old files in place, and the same pattern then matches both.
  if (!after_gaps.empty() && after_gaps.size() + 1 < profiles.size()) {
    merged.notes.push_back(make_note("earlier_job", earliest, after_gaps.back()));
  }
  return merged;
}

}  // namespace callsift
