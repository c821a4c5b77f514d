#include "formats/firefox/writer.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>

#include "formats/gzip_stream.hpp"
#include "model/identities.hpp"
#include "model/kernel_code.hpp"
#include "model/text/printable.hpp"
#include "model/timed_costs.hpp"
#include "model/trees/stack_tree.hpp"

namespace callsift {
namespace {
using Json = nlohmann::json;

// The profiler upgrades every earlier version as it loads, so this one need never change.
constexpr int kProcessedVersion = 54;
constexpr int kGeckoVersion = 24;

enum Category : std::uint8_t { other, user, kernel, blocked, runnable };
constexpr std::array<std::pair<const char*, const char*>, 5> kCategories = {{{"Other", "grey"},
                                                                             {"User", "yellow"},
                                                                             {"Kernel", "orange"},
                                                                             {"Blocked", "blue"},
                                                                             {"Runnable", "red"}}};

Category category_of(const Sample& sample) {
  switch (sample.state) {
    case State::running:
      return sample.in_kernel ? kernel : user;
    case State::runnable:
    case State::involuntary_switches:
      return runnable;
    case State::blocked:
    case State::voluntary_switches:
      return blocked;
    default:
      return user;
  }
}

double milliseconds(std::uint64_t ns) { return static_cast<double>(ns) / 1e6; }

Json number_or_null(std::uint32_t number, std::uint32_t none) {
  return number == none ? Json() : Json(number);
}

/// The format stores a table as one array for each column.
class Table {
 public:
  Table(std::initializer_list<const char*> names)
      : names_(names), columns_(names.size(), Json::array()) {}

  std::uint32_t add(std::initializer_list<Json> row) {
    auto column = columns_.begin();
    for (const Json& cell : row) (column++)->push_back(cell);
    return length_++;
  }

  Json take() {
    Json table = {{"length", length_}};
    for (std::size_t index = 0; index < names_.size(); ++index) {
      table[names_[index]] = std::move(columns_[index]);
    }
    return table;
  }

 private:
  std::vector<const char*> names_;
  std::vector<Json> columns_;
  std::uint32_t length_ = 0;
};

template <typename Key, typename Add>
std::uint32_t find_or(std::map<Key, std::uint32_t>& known, const Key& key, const Add& add) {
  const auto found = known.find(key);
  return found == known.end() ? known[key] = add() : found->second;
}

/// Each thread has tables of its own, which hold only what its samples use.
class ThreadTables {
 public:
  explicit ThreadTables(const Profile& profile) : profile_(profile) {}

  /// The profiler colours a sample by its innermost frame, so only that one tells the state.
  std::uint32_t stack_of(const Sample& sample) {
    std::vector<StackId> unknown;
    StackId id = profile_.stacks[sample.stack].caller;
    for (; id != kNone && !callers_.contains(id); id = profile_.stacks[id].caller) {
      unknown.push_back(id);
    }
    std::uint32_t prefix = id == kNone ? kNone : callers_[id];
    for (; !unknown.empty(); unknown.pop_back()) {
      prefix = callers_[unknown.back()] =
          extend(prefix, unknown.back(), category_of_code(unknown.back()));
    }
    const Category category = category_of(sample);
    return extend(prefix, sample.stack,
                  category == user ? category_of_code(sample.stack) : category);
  }

  Json take() {
    return {{"stringArray", std::move(strings_)},
            {"resourceTable", resources_.take()},
            {"funcTable", functions_.take()},
            {"frameTable", frames_.take()},
            {"stackTable", stacks_.take()},
            {"nativeSymbols", Table{"libIndex", "address", "name", "functionSize"}.take()},
            {"markers", Table{"data", "name", "startTime", "endTime", "phase", "category"}.take()}};
  }

 private:
  Category category_of_code(StackId stack) const {
    const std::vector<SourceFrame>& frames =
        profile_.locations[profile_.stacks[stack].location].frames;
    const auto is_marked = [&](const SourceFrame& frame) {
      return has_kernel_mark(profile_.functions[frame.function].name);
    };
    return std::ranges::any_of(frames, is_marked) ? kernel : user;
  }

  std::uint32_t extend(std::uint32_t prefix, StackId stack, Category innermost) {
    const LocationId location = profile_.stacks[stack].location;
    const std::size_t count = profile_.locations[location].frames.size();
    for (std::size_t depth = 0; depth < count; ++depth) {
      const std::uint32_t frame = frame_of(location, depth, depth + 1 == count ? innermost : user);
      prefix = known_stacks_.find_or({prefix, frame}, [&](const Stack&) {
        return stacks_.add({number_or_null(prefix, kNone), frame});
      });
    }
    return prefix;
  }

  std::uint32_t frame_of(LocationId id, std::size_t depth, Category category) {
    return find_or(known_frames_, {id, depth, category}, [&] {
      const Location& location = profile_.locations[id];
      const SourceFrame& frame = location.frames[depth];
      const bool in_own_file = frame.file == profile_.functions[frame.function].file;
      return frames_.add({location.module == kNone ? Json(-1) : Json(location.address), depth,
                          category, 0, function_of(frame.function), nullptr, nullptr,
                          number_or_null(in_own_file ? frame.line : 0, 0), nullptr});
    });
  }

  std::uint32_t function_of(FunctionId id) {
    return find_or(known_functions_, id, [&] {
      const Function& function = profile_.functions[id];
      return functions_.add(
          {intern(function.name), false, false,
           function.module == kNone ? Json(-1) : Json(resource_of(function.module)),
           function.file == kNone ? Json() : Json(intern(profile_.files[function.file])),
           number_or_null(function.line, 0), nullptr});
    });
  }

  std::uint32_t resource_of(ModuleId id) {
    constexpr int kLibrary = 1;
    return find_or(known_resources_, id, [&] {
      return resources_.add({id, intern(base_name(profile_.modules[id].path)), nullptr, kLibrary});
    });
  }

  std::uint32_t intern(std::string_view text) {
    return find_or(known_strings_, text, [&] {
      strings_.push_back(printable_name(text));
      return static_cast<std::uint32_t>(strings_.size() - 1);
    });
  }

  const Profile& profile_;
  Json strings_ = Json::array();
  Table resources_{"lib", "name", "host", "type"};
  Table functions_{"name",     "isJS",       "relevantForJS", "resource",
                   "fileName", "lineNumber", "columnNumber"};
  Table frames_{"address",      "inlineDepth",   "category", "subcategory", "func",
                "nativeSymbol", "innerWindowID", "line",     "column"};
  Table stacks_{"prefix", "frame"};
  std::map<std::string_view, std::uint32_t> known_strings_;
  std::map<ModuleId, std::uint32_t> known_resources_;
  std::map<FunctionId, std::uint32_t> known_functions_;
  std::map<std::tuple<LocationId, std::size_t, Category>, std::uint32_t> known_frames_;
  StackIds known_stacks_;
  std::map<StackId, std::uint32_t> callers_;
};

/// The profiler takes a sample for an instant, so a selected range would get all of a long wait
/// or none of it. In pieces, it gets its share.
void add_in_pieces(const Run& run, TimedCost cost, std::vector<TimedCost>& costs) {
  constexpr std::uint64_t kMostPieces = 1000;
  constexpr std::uint64_t kShortestPieceNs = 10'000'000;
  const std::uint64_t step = std::max(kShortestPieceNs, run.duration_ns / kMostPieces);
  std::uint64_t pieces = std::min({(cost.end_ns - cost.start_ns) / step, cost.amount, kMostPieces});
  for (; pieces > 1; --pieces) {
    const std::uint64_t end = cost.start_ns + (cost.end_ns - cost.start_ns) / pieces;
    costs.push_back({cost.sample, cost.start_ns, end, cost.amount / pieces});
    cost.start_ns = end;
    cost.amount -= costs.back().amount;
  }
  costs.push_back(cost);
}

Json thread_json(const Profile& profile, const Thread& thread, const std::string& pid,
                 const std::string& tid, const Metric& metric, std::vector<TimedCost> costs) {
  std::ranges::stable_sort(costs, {}, &TimedCost::end_ns);
  const bool is_time = metric.is_time();
  ThreadTables tables(profile);
  Table samples{"stack", "time", "weight", "threadCPUDelta"};
  for (const TimedCost& cost : costs) {
    const Sample& sample = *cost.sample;
    samples.add({tables.stack_of(sample), milliseconds(cost.end_ns),
                 is_time ? Json(static_cast<double>(cost.amount) / 1000) : Json(cost.amount),
                 sample.state == State::running && sample.count > 0 ? cost.amount : 0});
  }
  const Process& process = profile.processes[thread.process];
  Json json = tables.take();
  json["samples"] = samples.take();
  json["samples"]["weightType"] = is_time                                    ? "tracing-ms"
                                  : metric.unit.dimension == Dimension::size ? "bytes"
                                                                             : "samples";
  json.update({{"name", printable_name(thread.name)},
               {"tid", tid == std::to_string(thread.tid) ? Json(thread.tid) : Json(tid)},
               {"pid", pid},
               {"isMainThread", thread.tid == process.pid},
               {"processName", printable_name(process.name)},
               {"processType", "default"},
               {"processStartupTime", 0},
               {"processShutdownTime", nullptr},
               {"registerTime", milliseconds(thread.start_ns)},
               {"unregisterTime", milliseconds(thread.end_ns)},
               {"pausedRanges", Json::array()}});
  return json;
}

Json meta_json(const Profile& profile) {
  const Run& run = profile.run;
  Json categories = Json::array();
  for (const auto& [name, colour] : kCategories) {
    categories.push_back({{"name", name}, {"color", colour}, {"subcategories", {"Other"}}});
  }
  Json notes = Json::array();
  for (const std::string& note : wording_of(profile.notes)) {
    notes.push_back({{"label", "Note"}, {"format", "string"}, {"value", printable(note)}});
  }
  const double interval = run.frequency_hz > 0 ? 1000.0 / run.frequency_hz : 1.0;
  return {{"version", kGeckoVersion},
          {"preprocessedProfileVersion", kProcessedVersion},
          {"product", printable_command(run.command)},
          {"importedFrom", "callsift"},
          {"interval", interval},
          {"startTime", static_cast<double>(run.started_unix_ns) / 1e6},
          {"profilingStartTime", 0},
          // The profiler leaves out a sample at the very end.
          {"profilingEndTime", milliseconds(run.duration_ns) + interval},
          {"processType", 0},
          {"categories", categories},
          {"markerSchema", Json::array()},
          {"sampleUnits", {{"time", "ms"}, {"eventDelay", "ms"}, {"threadCPUDelta", "µs"}}},
          {"symbolicated", true},
          {"symbolicationNotSupported", true},
          {"usesOnlyOneStackType", true},
          {"sourceCodeIsNotOnSearchfox", true},
          {"extra", Json::array({{{"label", "callsift"}, {"entries", notes}}})}};
}

Json libraries_json(const Profile& profile) {
  Json libraries = Json::array();
  for (const Module& module : profile.modules) {
    const std::string name = printable_name(base_name(module.path));
    const std::string path = printable_name(module.path);
    libraries.push_back({{"name", name},
                         {"path", path},
                         {"debugName", name},
                         {"debugPath", path},
                         {"arch", "x86_64"},
                         {"breakpadId", ""},
                         {"codeId", printable(module.build_id)}});
  }
  return libraries;
}

/// Thread by thread, so that only one of them is in memory as JSON.
template <typename Write>
void write_document(const Profile& profile, const Metric& metric, const Write& write) {
  std::vector<std::vector<TimedCost>> costs(profile.threads.size());
  for (const TimedCost& cost : timed_costs(profile, metric)) {
    add_in_pieces(profile.run, cost, costs[cost.sample->thread]);
  }
  write(R"({"meta":)" + meta_json(profile).dump() + R"(,"libs":)" + libraries_json(profile).dump() +
        R"(,"threads":[)");
  const Identities pids = process_identities(profile);
  const Identities tids = thread_identities(profile);
  for (ThreadId id = 0; id < profile.threads.size(); ++id) {
    if (id > 0) write(",");
    const Thread& thread = profile.threads[id];
    write(thread_json(profile, thread, pids.labels[thread.process], tids.labels[id], metric,
                      std::move(costs[id]))
              .dump());
  }
  write("]}\n");
}

}  // namespace

void write_firefox(const Profile& profile, const ExportOptions& options, std::ostream& out) {
  if (options.gzip) {
    GzipStream gzip(out);
    write_document(profile, options.metric, [&](std::string_view text) { gzip.write(text); });
    gzip.finish();
  } else {
    write_document(profile, options.metric, [&](std::string_view text) { out << text; });
  }
}

}  // namespace callsift
