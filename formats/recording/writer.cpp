#include "formats/recording/writer.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <utility>

#include "formats/recording/chunk_queue.hpp"
#include "formats/recording/fields.hpp"
#include "formats/recording/history_entries.hpp"
#include "formats/recording/note_entries.hpp"
#include "formats/recording/region_entries.hpp"
#include "formats/recording/register_and_jit_entries.hpp"

namespace callsift {
namespace {

template <typename Enum>
std::uint64_t code_of(Enum value) {
  return static_cast<std::uint64_t>(value);
}

void append(ChunkQueue& queue, ChunkKind kind, const FieldWriter& fields) {
  queue.append(kind, fields.bytes());
}

}  // namespace

struct RecordingWriter::Pending {
  std::uint32_t append(ChunkKind kind, const FieldWriter& fields, bool is_urgent = false) {
    return queue.append(kind, fields.bytes(), is_urgent);
  }

  void append_note(std::uint64_t topic, const Note& note) {
    append(ChunkKind::notes,
           FieldWriter().text(wording_of(note)).number(topic).text(data_of(note)));
  }

  ChunkQueue queue;
  std::map<std::uint32_t, Note> revised_notes;
  std::uint64_t unused_topic = std::uint64_t{1} << 32;  // past those that can be revised
  ThreadId threads = 0;
  std::uint32_t regions = 0;
  std::uint64_t sample_time_ns = 0;
};

RecordingWriter::RecordingWriter(int descriptor, Start start)
    : pending_(std::make_unique<Pending>(
          Pending{{descriptor, start == Start::empty_file ? encode_recording_header() : ""}})) {
  pending_->queue.write_out();
}

RecordingWriter::~RecordingWriter() = default;

void RecordingWriter::limit_size(std::uint64_t bytes) { pending_->queue.limit_size(bytes); }

bool RecordingWriter::is_full() const { return pending_->queue.is_full(); }

ModuleId RecordingWriter::add(const Module& module) {
  FieldWriter fields;
  fields.text(module.path).text(module.build_id);
  fields.number(module.file_size).signed_number(module.modified_ns);
  fields.text({reinterpret_cast<const char*>(module.image.data()), module.image.size()});
  if (module.role != ModuleRole::native) fields.number(code_of(module.role));
  return pending_->append(ChunkKind::modules, fields);
}

ProcessId RecordingWriter::add(const Process& process) {
  FieldWriter fields;
  fields.number(process.pid).number(process.parent_pid).text(process.program());
  fields.texts(process.command);
  if (!process.rank.empty() || process.pid_reuse != 0) fields.text(process.rank);
  if (process.pid_reuse != 0) fields.number(process.pid_reuse);
  const ProcessId id = pending_->append(ChunkKind::processes, fields);
  if (!process.first_name.empty()) add_title(id, process.name);
  return id;
}

void RecordingWriter::add_title(ProcessId process, std::string_view title) {
  pending_->append(ChunkKind::titles, FieldWriter().number(process).text(title));
}

ThreadId RecordingWriter::add(const Thread& thread) {
  update(pending_->threads, thread);
  return pending_->threads++;
}

LocationId RecordingWriter::add(const Location& location) {
  FieldWriter fields;
  fields.number(code_of(location.kind)).optional_index(location.module);
  fields.number(location.address).text(location.label);
  if (location.first_line != 0) fields.number(location.first_line);
  return pending_->append(ChunkKind::locations, fields);
}

StackId RecordingWriter::add(const Stack& stack) {
  // A caller is mostly the entry just before, so the distance to it is the smaller number.
  const StackId id = pending_->queue.added(ChunkKind::stacks);
  FieldWriter fields;
  fields.number(stack.caller == kNone ? 0 : id - stack.caller).number(stack.location);
  return pending_->append(ChunkKind::stacks, fields);
}

WaitObjectId RecordingWriter::add(const WaitObject& object) {
  FieldWriter fields;
  fields.number(object.process).number(code_of(object.kind)).number(object.address);
  fields.optional_index(object.module).number(object.elf_address);
  if (!object.name.empty() || object.is_shared) fields.text(object.name).number(object.is_shared);
  return pending_->append(ChunkKind::wait_objects, fields);
}

RegionPathId RecordingWriter::add(const RegionPath& path) {
  return pending_->append(ChunkKind::region_paths, fields_of(path));
}

std::uint32_t RecordingWriter::add(const RegionPasses& passes) {
  update(pending_->regions, passes);
  return pending_->regions++;
}

void RecordingWriter::add(const Mapping& mapping) {
  FieldWriter fields;
  fields.number(mapping.process).number(mapping.module).number(mapping.bias);
  fields.number(mapping.begin).number(mapping.end).number(mapping.time_ns);
  pending_->append(ChunkKind::mappings, fields);
}

void RecordingWriter::add(const Sample& sample) {
  FieldWriter fields;
  fields.signed_number(static_cast<std::int64_t>(sample.time_ns - pending_->sample_time_ns));
  fields.number(sample.weight).number(sample.thread).number(sample.stack);
  fields.optional_index(sample.object).number(sample.count);
  fields.number(code_of(sample.state)).number(code_of(sample.end)).number(sample.in_kernel);
  const bool has_cause = sample.cause != Cause::unknown;
  if (sample.region != kNone || sample.grain != 0 || has_cause)
    fields.optional_index(sample.region);
  if (sample.grain != 0 || has_cause) fields.number(sample.grain);
  if (has_cause) fields.number(code_of(sample.cause));
  ChunkQueue& queue = pending_->queue;
  const std::uint32_t kept = queue.kept(ChunkKind::samples);
  const bool is_remainder = sample.count == 0 && sample.stack < queue.kept(ChunkKind::stacks);
  pending_->append(ChunkKind::samples, fields, is_remainder);
  if (queue.kept(ChunkKind::samples) != kept) pending_->sample_time_ns = sample.time_ns;
}

std::uint32_t RecordingWriter::add(const AccessSite& site) {
  return pending_->append(ChunkKind::access_sites, fields_of(site));
}

void RecordingWriter::add(const DataAccess& sample, const GeneralRegisters& registers) {
  pending_->append(ChunkKind::registers, fields_of(sample, registers));
}

void RecordingWriter::add(const MemoryArea& area) {
  pending_->append(ChunkKind::memory_areas, fields_of(area));
}

void RecordingWriter::add(const JitFunction& function) {
  pending_->append(ChunkKind::jit_functions, fields_of(function));
}

void RecordingWriter::add(const Link& link) { pending_->append(ChunkKind::links, fields_of(link)); }

void RecordingWriter::add(const Turn& turn) { pending_->append(ChunkKind::turns, fields_of(turn)); }

void RecordingWriter::add(const EventLoop& loop) {
  pending_->append(ChunkKind::event_loops, fields_of(loop));
}

void RecordingWriter::add(const Traffic& traffic) {
  pending_->append(ChunkKind::traffic, fields_of(traffic));
}

void RecordingWriter::add_note(const Note& note) {
  pending_->append_note(pending_->unused_topic++, note);
}

void RecordingWriter::revise_note(std::uint32_t topic, Note note) {
  pending_->revised_notes[topic] = std::move(note);
}

void RecordingWriter::update(const Run& run) {
  FieldWriter fields;
  fields.texts(run.command).signed_number(run.started_unix_ns).number(run.duration_ns);
  fields.number(run.frequency_hz).number(run.stacks).number(run.switches).number(run.finished);
  fields.number(run.exit_status.has_value()).signed_number(run.exit_status.value_or(0));
  fields.number(run.cost.handler_ns).number(run.cost.unwind_ns).number(run.cost.recorder_ns);
  fields.number(run.sharing);
  fields.number(run.signal).number(run.partial);
  if (const std::optional<Machine>& machine = run.machine) {
    fields.text(machine->host).text(machine->processor).text(machine->kernel).number(machine->cpus);
    fields.number(run.probe_cycles).number(run.failed_children);
    if (run.links) fields.number(run.links);
  }
  pending_->queue.forget(ChunkKind::run);
  pending_->append(ChunkKind::run, fields, run.finished);
}

void RecordingWriter::update(ThreadId id, const Thread& thread) {
  FieldWriter fields;
  fields.number(id).number(thread.process).number(thread.tid).text(thread.name);
  fields.number(thread.start_ns).number(thread.end_ns);
  fields.number(thread.running_ns).number(thread.runnable_ns);
  fields.number(thread.voluntary_switches).number(thread.involuntary_switches);
  pending_->append(ChunkKind::threads, fields);
}

void RecordingWriter::update(std::uint32_t id, const RegionPasses& passes) {
  pending_->append(ChunkKind::region_passes, fields_of(id, passes));
}

void RecordingWriter::scale(ThreadId thread, State state, double factor) {
  FieldWriter fields;
  fields.number(thread).number(code_of(state)).number(std::bit_cast<std::uint64_t>(factor));
  pending_->append(ChunkKind::scales, fields);
}

void RecordingWriter::scale_running(ThreadId thread, Correction user, Correction kernel) {
  FieldWriter fields;
  fields.number(thread).number(code_of(State::running));
  for (const double value : {user.factor, user.widening, kernel.factor, kernel.widening}) {
    fields.number(std::bit_cast<std::uint64_t>(value));
  }
  pending_->append(ChunkKind::scales, fields);
}

void RecordingWriter::add_names(const Profile& named, const Notes& notes) {
  ChunkQueue names(-1, "");
  for (const std::string& file : named.files) {
    append(names, ChunkKind::files, FieldWriter().text(file));
  }
  for (const Function& function : named.functions) {
    FieldWriter fields;
    fields.text(function.name).optional_index(function.module);
    fields.optional_index(function.file).number(function.line);
    append(names, ChunkKind::functions, fields);
  }
  for (const Location& location : named.locations) {
    const std::size_t kept = std::min(location.frames.size(), kMaxFramesInLocation);
    FieldWriter fields;
    fields.number(kept);
    for (const SourceFrame& frame : std::span(location.frames).first(kept)) {
      fields.number(frame.function).optional_index(frame.file).number(frame.line);
    }
    append(names, ChunkKind::frames, fields);
  }
  for (const WaitObject& object : named.wait_objects) {
    append(names, ChunkKind::symbols, FieldWriter().text(object.symbol));
  }
  for (const DataName& name : named.accesses.names) {
    append(names, ChunkKind::data_names, fields_of(name));
  }
  append(names, ChunkKind::names_end, naming_notes_entry(notes));
  pending_->queue.append_whole(std::move(names));
}

void RecordingWriter::flush() {
  for (const auto& [topic, note] : std::exchange(pending_->revised_notes, {})) {
    pending_->append_note(topic, note);
  }
  pending_->queue.write_out();
}

void write_recording(const Profile& named, int descriptor) {
  RecordingWriter writer(descriptor);
  const auto add_all = [&](const auto&... tables) {
    (std::ranges::for_each(tables, [&](const auto& entry) { writer.add(entry); }), ...);
  };
  add_all(named.modules, named.processes, named.mappings, named.threads, named.locations,
          named.stacks, named.wait_objects, named.region_paths, named.regions, named.jit_functions,
          named.event_loops, named.traffic, named.history.links, named.history.turns);
  for (const Sample& sample : named.samples) {
    if (sample.state != State::critical) writer.add(sample);
  }
  for (const Note& note : named.notes) writer.add_note(note);
  writer.update(named.run);
  writer.add_names(named);
  writer.flush();
}

}  // namespace callsift
