#include "profiler/recorder/process/jit/jit_watch.hpp"

#include "model/text/printable.hpp"
#include "symbolizer/demangle.hpp"
#include "unwinder/runtimes/x86_64/steps.hpp"

namespace callsift {
namespace {

constexpr std::pair<const char*, Runtime> kExports[] = {{"gHotSpotVMStructs", Runtime::jvm},
                                                        {"node_module_register", Runtime::node},
                                                        {"enif_alloc", Runtime::erlang},
                                                        {"luaJIT_setmode", Runtime::luajit}};

// By what the living process has mapped, whatever it calls itself. Also gives an address in the
// runtime's file.
std::pair<Runtime, std::uint64_t> runtime_of(pid_t pid, RemoteRuntime& remote) {
  for (const auto& [name, runtime] : kExports) {
    if (const std::uint64_t address = remote.find(name)) return {runtime, address};
  }
  // Its memory may be closed to us, and a program need not export what it has linked in.
  for (const MapsLine& line : read_maps({pid, pid})) {
    const std::string_view name = base_name(line.path);
    if (name == "libjvm.so") return {Runtime::jvm, line.begin};
    if (name == "node" || name == "nodejs" || name.starts_with("libnode.so")) {
      return {Runtime::node, line.begin};
    }
    if (name == "beam.smp") return {Runtime::erlang, line.begin};
    if (name.find("luajit") != name.npos) return {Runtime::luajit, line.begin};
  }
  return {Runtime::other, 0};
}

bool was_given(const Process& process, std::string_view flag) {
  return std::ranges::count(process.command, flag) != 0;
}

Note way_to_names(const Process& process, Runtime runtime, const std::string& map,
                  bool is_refused) {
  const bool is_node = runtime == Runtime::node;
  const bool was_asked_for_map =
      was_given(process, is_node ? "--perf-basic-prof" : "-XX:+DumpPerfMapAtExit");
  if (was_asked_for_map && (is_node || is_refused)) return make_note("let_write_perf_map", map);
  if (is_node) return make_note("use_node_flag");
  if (runtime == Runtime::other) return make_note("seek_perf_map_option", map);
  if (runtime == Runtime::old_jvm) return make_note("use_newer_java");
  if (runtime == Runtime::erlang) {
    return was_given(process, "-JPperf") ? make_note("let_write_perf_map", map)
                                         : make_note("use_erlang_flag");
  }
  if (was_asked_for_map) return make_note("use_jcmd");
  // javac and its like take no such flags.
  return process.name == "java" ? make_note("use_java_flags") : make_note("use_java_variable");
}

}  // namespace

LocationId JitWatch::location(LocationKind kind, std::uint64_t address) {
  if (module_ == kNone) module_ = journal_.writer().add(Module{.path = std::string(kJitPath)});
  if (!copy_) {
    copy_.emplace(pid_);
    file_.keep_folder();
    std::tie(runtime_, in_runtime_) = runtime_of(pid_, ranges_.runtime());
    const unwinder::JvmLayout* jvm = ranges_.runtime().view().layout;
    if (jvm != nullptr && jvm->is_before_java_15) runtime_ = Runtime::old_jvm;
  }
  if (!file_size_) file_size_ = file_.size();
  const auto [entry, is_new] = places_.try_emplace({address, kind});
  Place& place = entry->second;
  if (is_new) {
    const std::uint64_t inside = address - (kind == LocationKind::return_address ? 1 : 0);
    place = {journal_.writer().add(Location{.kind = kind, .module = module_, .address = address}),
             {.address = inside, .first_file_size = had_no_map_ ? 0 : *file_size_},
             copy_->look_at(inside)};
    if (runtime_ == Runtime::jvm && kind == LocationKind::return_address) {
      has_virtual_threads_ |= awaits_frames_from_heap(*ranges_.runtime().view().memory, address);
    }
  }
  place.sighting.last_file_size = *file_size_;
  return place.location;
}

void JitWatch::saw_walk(StackEnd end) {
  ++walks_;
  if (end != StackEnd::unknown_code && end != StackEnd::no_unwind_data) return;
  ++dead_ends_;
  ranges_.saw_dead_end();
}

void JitWatch::end_round() {
  // A map that appears all at once, as at an exit, may be later than the samples of its round.
  if (file_size_) had_no_map_ = file_size_ == 0;
  file_size_.reset();
  ranges_.update();
  ranges_.runtime().end_round();
}

void JitWatch::checkpoint(std::uint64_t now_ns) {
  if (!copy_ || now_ns < check_due_ns_) return;
  const std::uint64_t start_ns = monotonic_ns();
  copy_->refresh();
  for (auto entry = places_.begin(); entry != places_.end();) {
    Place& place = entry->second;
    place.sighting.was_replaced = copy_->is_replaced(place.sighting.address, place.seen);
    if (place.sighting.was_replaced) replaced_.push_back(place);
    entry = place.sighting.was_replaced ? places_.erase(entry) : std::next(entry);
  }
  check_due_ns_ = start_ns + 20 * (monotonic_ns() - start_ns);
}

void JitWatch::enter_functions(const PerfMap& map, const CodeCopy& copy) {
  constexpr std::uint64_t kMostCodeBytes = 1 << 20;
  std::map<std::uint64_t, JitFunction> functions;  // by the offset of their line
  const auto enter = [&](const Place& place) {
    const PerfMapLine* line = map.find(place.sighting);
    if (line == nullptr) return;
    JitFunction& function = functions[line->offset];
    if (function.locations.empty()) {
      function = {module_, line->address, line->size, symbolizer::printable(line->name),
                  copy.bytes(line->address, std::min(line->size, kMostCodeBytes))};
    }
    function.locations.push_back(place.location);
    if (place.sighting.was_replaced) function.code.clear();  // the copy is of its successor
  };
  for (const auto& [key, place] : places_) enter(place);
  for (const Place& place : replaced_) enter(place);
  for (const auto& [offset, function] : functions) journal_.writer().add(function);
}

void JitWatch::advise(const Process& process, const PerfMapFile::Reading& reading) {
  const auto& [map, refusal] = reading;
  if (refusal) {
    // In /tmp, only its owner can remove it.
    const Note advice = is_of(*refusal, "foreign_file") ? make_note("record_with_new_pid")
                                                        : make_note("remove_perf_map");
    journal_.note(process, make_note("perf_map_refused", file_.path(), refusal, advice));
  } else if (const std::size_t bad = map.bad_lines(); bad != 0) {
    journal_.note(process, make_note("perf_map_bad_line", file_.path(), map.first_bad_line(),
                                     note_if(bad > 1, "like_more_lines", bad - 1)));
  }
  // LuaJIT writes no map as it is shipped, and has a note of its own.
  if (map.empty() && runtime_ != Runtime::luajit && (!refusal || runtime_ != Runtime::other)) {
    const Note advice = way_to_names(process, runtime_, file_.path(), refusal.has_value());
    journal_.note(process, make_note("generated_code_unnamed", process.name, advice));
  }
  if (10 * dead_ends_ <= walks_) return;
  if (runtime_ == Runtime::jvm && ranges_.runtime().view().layout == nullptr) {
    journal_.note(process, make_note("jvm_unread", process.name));
  }
  if (has_virtual_threads_) journal_.note(process, make_note("virtual_threads_cut", process.name));
  if (runtime_ == Runtime::erlang && !map.empty()) {
    journal_.note(process, make_note("erlang_callers_unread", process.name));
  }
}

void JitWatch::finish(const Process& process) {
  if (!copy_) return;
  check_due_ns_ = 0;
  checkpoint(0);
  const PerfMapFile::Reading reading = file_.read();
  enter_functions(reading.map, *copy_);
  advise(process, reading);
  copy_.reset();
  places_.clear();
  replaced_.clear();
}

}  // namespace callsift
