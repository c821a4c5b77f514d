#include "formats/recording/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <map>
#include <utility>

#include "formats/recording/chunks.hpp"
#include "formats/recording/fields.hpp"
#include "formats/recording/history_entries.hpp"
#include "formats/recording/note_entries.hpp"
#include "formats/recording/region_entries.hpp"
#include "formats/recording/register_and_jit_entries.hpp"
#include "formats/recording/sample_merger.hpp"
#include "model/cancellation_stubs.hpp"
#include "model/notes/make_note.hpp"
#include "model/sample_variance.hpp"

namespace callsift {
namespace {

/// Names replace the earlier ones only once all of them have arrived.
struct Names {
  std::vector<std::string> files;
  std::vector<Function> functions;
  std::vector<std::vector<SourceFrame>> frames;
  std::vector<std::string> symbols;
};

struct Reading {
  SampleDetail detail = SampleDetail::each;
  Profile profile;
  Names names;
  Notes naming_notes;
  std::map<std::uint64_t, std::size_t> notes_by_topic;
  SampleMerger merger;
  std::map<std::pair<ThreadId, State>, std::array<Correction, 2>> scales;  // by `in_kernel`
  std::uint64_t sample_time_ns = 0;
  std::map<ThreadId, EventLoop> event_loops;
  std::map<WaitObjectId, Traffic> traffic;
};

template <typename Entry>
void add_to_history(Reading& reading, std::vector<Entry> History::*table, const Entry& entry) {
  constexpr std::size_t kLongestUnasked = 500'000;
  History& history = reading.profile.history;
  if (!history.is_kept) return;
  append(history.*table, entry);
  if (reading.detail != SampleDetail::each && (history.*table).size() > kLongestUnasked) {
    history = {};
  }
}

template <typename Enum>
Enum read_code(FieldReader& in) {
  return static_cast<Enum>(in.number<std::uint8_t>());
}

// The braced lists below rely on the language's rule that they are evaluated in order.

Module read_module(FieldReader& in) {
  Module module{std::string(in.text()), std::string(in.text()), in.number(), in.signed_number()};
  const std::string_view image = in.text();
  const auto* bytes = reinterpret_cast<const std::byte*>(image.data());
  module.image.assign(bytes, bytes + image.size());
  if (!in.at_end()) module.role = read_code<ModuleRole>(in);
  if (module.role > ModuleRole::script) module.role = ModuleRole::native;
  return module;
}

Process read_process(FieldReader& in) {
  return {in.number<std::uint32_t>(),
          in.number<std::uint32_t>(),
          std::string(in.text()),
          in.texts(),
          std::string(in.at_end() ? "" : in.text()),
          {},
          in.at_end() ? 0 : in.number<std::uint32_t>()};
}

void read_title(FieldReader& in, Profile& profile) {
  Process& process = profile.processes[in.index(profile.processes.size())];
  const std::string_view title = in.text();
  process.first_name = process.program();
  process.name = title;
}

Mapping read_mapping(FieldReader& in, const Profile& profile) {
  return {.process = in.index(profile.processes.size()),
          .module = in.index(profile.modules.size()),
          .bias = in.number(),
          .begin = in.number(),
          .end = in.number(),
          .time_ns = in.number()};
}

void read_thread(FieldReader& in, Profile& profile) {
  const ThreadId id = in.index(profile.threads.size() + 1);
  Thread thread{.process = in.index(profile.processes.size()),
                .tid = in.number<std::uint32_t>(),
                .name = std::string(in.text()),
                .start_ns = in.number(),
                .end_ns = in.number(),
                .running_ns = in.number(),
                .runnable_ns = in.number(),
                .voluntary_switches = in.number(),
                .involuntary_switches = in.number()};
  if (id == profile.threads.size()) append(profile.threads, {});
  profile.threads[id] = std::move(thread);
}

Location read_location(FieldReader& in, const Profile& profile) {
  const auto kind = read_code<LocationKind>(in);
  if (kind > LocationKind::label) throw RecordingDamage("a location is of no known kind");
  return {.kind = kind,
          .module = in.optional_index(profile.modules.size()),
          .address = in.number(),
          .label = std::string(in.text()),
          .first_line = in.at_end() ? 0 : in.number<std::uint32_t>()};
}

Stack read_stack(FieldReader& in, const Profile& profile) {
  const auto id = static_cast<StackId>(profile.stacks.size());
  const std::uint32_t distance = in.index(id + 1);
  return {distance == 0 ? kNone : id - distance, in.index(profile.locations.size())};
}

WaitObject read_wait_object(FieldReader& in, const Profile& profile) {
  WaitObject object{in.index(profile.processes.size()), read_code<WaitKind>(in), in.number(),
                    in.optional_index(profile.modules.size()), in.number()};
  if (object.kind > WaitKind::syncing) object.kind = WaitKind::futex;
  if (!in.at_end()) object.name = in.text();
  object.is_shared = !in.at_end() && in.number<bool>();
  return object;
}

void read_sample(FieldReader& in, Reading& reading) {
  Profile& profile = reading.profile;
  reading.sample_time_ns += static_cast<std::uint64_t>(in.signed_number());
  Sample sample{.time_ns = reading.sample_time_ns,
                .weight = in.number(),
                .thread = in.index(profile.threads.size()),
                .stack = in.index(profile.stacks.size()),
                .object = in.optional_index(profile.wait_objects.size()),
                .count = in.number<std::uint32_t>(),
                .state = read_code<State>(in),
                .end = read_code<StackEnd>(in),
                .in_kernel = in.number<bool>(),
                .region = in.at_end() ? kNone : in.optional_index(kMaxTableEntries),
                .grain = in.at_end() ? 0 : in.number()};
  if (!in.at_end()) sample.cause = read_code<Cause>(in);
  if (sample.cause > Cause::thread) sample.cause = Cause::unknown;
  const auto adds_it = [&](const Metric& metric) { return metric.adds(sample.state); };
  // A later release's has a weight that we cannot read.
  const bool is_known = sample.state <= State::holding || sample.state == State::io_calls ||
                        sample.state == State::io_bytes ||
                        std::ranges::any_of(known_metrics(), adds_it);
  if (!is_known || sample.state == State::critical) return;
  if (reading.detail == SampleDetail::each) return append(profile.samples, sample);
  reading.merger.add(sample);
  if (sample.state <= State::runnable) add_to_history(reading, &History::samples, sample);
}

double read_factor(FieldReader& in) {
  const auto factor = std::bit_cast<double>(in.number());
  if (!std::isfinite(factor) || factor < 0) throw RecordingDamage("a scale factor is out of range");
  return factor;
}

void read_scale(FieldReader& in, Reading& reading) {
  const ThreadId thread = in.index(reading.profile.threads.size());
  const auto state = read_code<State>(in);
  const Correction user{read_factor(in), in.at_end() ? 1 : read_factor(in)};
  const Correction kernel = in.at_end() ? user : Correction{read_factor(in), read_factor(in)};
  reading.scales[{thread, state}] = {user, kernel};
}

void read_run_note(FieldReader& in, Reading& reading) {
  Notes& notes = reading.profile.notes;
  const std::string_view sentence = in.text();
  std::size_t index = notes.size();
  if (!in.at_end()) index = reading.notes_by_topic.try_emplace(in.number(), index).first->second;
  Note note = read_note(sentence, in.at_end() ? "" : in.text());
  if (index == notes.size()) append(notes, {});
  notes[index] = std::move(note);
}

Function read_function(FieldReader& in, const Reading& reading) {
  Function function{std::string(in.text()), in.optional_index(reading.profile.modules.size()),
                    in.optional_index(reading.names.files.size()), in.number<std::uint32_t>()};
  if (function.name.empty()) function.name = "???";
  return function;
}

std::vector<SourceFrame> read_frames(FieldReader& in, const Names& names) {
  const std::uint64_t count = in.number();
  if (count > kMaxFramesInLocation) throw RecordingDamage("a location has too many frames");
  std::vector<SourceFrame> frames;
  while (frames.size() < count) {
    frames.push_back({in.index(names.functions.size()), in.optional_index(names.files.size()),
                      in.number<std::uint32_t>()});
  }
  return frames;
}

void adopt_names(Names names, Profile& profile) {
  if (names.frames.size() > profile.locations.size() ||
      names.symbols.size() > profile.wait_objects.size()) {
    throw RecordingDamage("it names more than it holds");
  }
  names.frames.resize(profile.locations.size());
  names.symbols.resize(profile.wait_objects.size());
  profile.files = std::move(names.files);
  profile.functions = std::move(names.functions);
  for (std::size_t id = 0; id < names.frames.size(); ++id) {
    profile.locations[id].frames = std::move(names.frames[id]);
  }
  for (std::size_t id = 0; id < names.symbols.size(); ++id) {
    profile.wait_objects[id].symbol = std::move(names.symbols[id]);
  }
}

Run read_run(FieldReader& in) {
  Run run{.command = in.texts(),
          .started_unix_ns = in.signed_number(),
          .duration_ns = in.number(),
          .frequency_hz = in.number<std::uint32_t>(),
          .stacks = in.number<bool>(),
          .switches = in.number<bool>(),
          .finished = in.number<bool>()};
  const bool has_status = in.number<bool>();
  const auto status = static_cast<int>(in.signed_number());
  if (has_status) run.exit_status = status;
  run.cost = {in.number(), in.number(), in.number()};
  run.sharing = !in.at_end() && in.number<bool>();
  run.signal = in.at_end() ? 0 : in.number<std::uint8_t>();
  run.partial = !in.at_end() && in.number<bool>();
  if (!in.at_end()) {
    run.machine = {std::string(in.text()), std::string(in.text()), std::string(in.text()),
                   in.number<std::uint32_t>()};
  }
  run.probe_cycles = in.at_end() ? 0 : in.number<std::uint32_t>();
  run.failed_children = in.at_end() ? 0 : in.number();
  run.links = !in.at_end() && in.number<bool>();
  return run;
}

void read_entry(ChunkKind kind, FieldReader in, Reading& reading) {
  Profile& profile = reading.profile;
  Names& names = reading.names;
  switch (kind) {
    case ChunkKind::modules:
      return append(profile.modules, read_module(in));
    case ChunkKind::processes:
      return append(profile.processes, read_process(in));
    case ChunkKind::titles:
      return read_title(in, profile);
    case ChunkKind::mappings:
      return append(profile.mappings, read_mapping(in, profile));
    case ChunkKind::threads:
      return read_thread(in, profile);
    case ChunkKind::locations:
      return append(profile.locations, read_location(in, profile));
    case ChunkKind::stacks:
      return append(profile.stacks, read_stack(in, profile));
    case ChunkKind::wait_objects:
      return append(profile.wait_objects, read_wait_object(in, profile));
    case ChunkKind::samples:
      return read_sample(in, reading);
    case ChunkKind::scales:
      return read_scale(in, reading);
    case ChunkKind::notes:
      return read_run_note(in, reading);
    case ChunkKind::files:
      return append(names.files, std::string(in.text()));
    case ChunkKind::functions:
      return append(names.functions, read_function(in, reading));
    case ChunkKind::frames:
      return append(names.frames, read_frames(in, names));
    case ChunkKind::symbols:
      return append(names.symbols, std::string(in.text()));
    case ChunkKind::names_end:
      reading.naming_notes = read_naming_notes(in);
      return adopt_names(std::exchange(names, {}), profile);
    case ChunkKind::access_sites:
    case ChunkKind::registers:
    case ChunkKind::memory_areas:
    case ChunkKind::data_names:
    case ChunkKind::jit_functions:
      return read_register_or_jit_entry(kind, in, profile);
    case ChunkKind::region_paths:
      return read_region_path(in, profile);
    case ChunkKind::region_passes:
      return read_region_passes(in, profile);
    case ChunkKind::links:
      if (const auto link = read_link(in, profile)) add_to_history(reading, &History::links, *link);
      return;
    case ChunkKind::turns:
      return add_to_history(reading, &History::turns, read_turn(in, profile));
    case ChunkKind::event_loops: {
      const EventLoop loop = read_event_loop(in, profile);
      reading.event_loops[loop.thread] = loop;
      return;
    }
    case ChunkKind::traffic: {
      const Traffic traffic = read_traffic(in, profile);
      reading.traffic[traffic.object] = traffic;
      return;
    }
    case ChunkKind::run:
      profile.run = read_run(in);
      if (!profile.run.links && reading.detail != SampleDetail::each) profile.history = {};
  }
}

std::uint64_t scaled(std::uint64_t weight, double factor) {
  return static_cast<std::uint64_t>(
      std::min(std::round(static_cast<double>(weight) * factor), 0x1p63));
}

void apply_scales(const Reading& reading, Profile& profile) {
  for (Sample& sample : profile.samples) {
    const auto scales = reading.scales.find({sample.thread, sample.state});
    if (sample.count == 0 || scales == reading.scales.end()) continue;
    const auto [factor, widening] = scales->second.at(sample.in_kernel ? 1 : 0);
    sample.weight = scaled(sample.weight, factor);
    if (sample.grain != 0) sample.grain = std::max<std::uint64_t>(scaled(sample.grain, factor), 1);
    if (widening != 1) set_variance(sample, variance_of(sample) * widening);
  }
  for (DataAccess& sample : profile.accesses.samples) {
    const auto scales = reading.scales.find({sample.thread, State::running});
    if (scales == reading.scales.end()) continue;
    sample.weight = scaled(sample.weight, scales->second.front().factor);
  }
}

}  // namespace

Profile read_recording(std::istream& in, std::string_view name, SampleDetail detail) {
  read_recording_header(in, name);
  Reading reading{detail};
  Profile& profile = reading.profile;
  profile.history.is_kept = detail != SampleDetail::merged;
  try {
    while (const std::optional<Chunk> chunk = read_chunk(in)) {
      for (FieldReader entries(chunk->entries); !entries.at_end();) {
        read_entry(chunk->kind, FieldReader(entries.text()), reading);
      }
    }
  } catch (const RecordingDamage& damage) {
    profile.notes.push_back(make_note("damaged", "", damage.what()));
  }
  if (!profile.run.links) profile.history = {};
  if (detail != SampleDetail::each) profile.samples = std::move(reading.merger).take();
  profile = with_all_samples(std::move(profile), [&](Profile all) {
    apply_scales(reading, all);
    forget_missing_paths(all);
    skip_cancellation_stubs(all);
    return all;
  });
  for (auto& [thread, loop] : reading.event_loops) profile.event_loops.push_back(std::move(loop));
  for (const auto& [object, traffic] : reading.traffic) profile.traffic.push_back(traffic);
  for (Note& note : reading.naming_notes) profile.notes.push_back(std::move(note));
  return std::move(profile);
}

Profile read_recording(const std::filesystem::path& path, SampleDetail detail) {
  std::ifstream in(path, std::ios::binary);
  in.peek();  // a folder opens, and fails only when it is read
  if (in.fail()) {
    throw std::runtime_error(
        fmt::format("cannot read '{}': {}", path.string(), std::generic_category().message(errno)));
  }
  return read_recording(in, path.string(), detail);
}

}  // namespace callsift
