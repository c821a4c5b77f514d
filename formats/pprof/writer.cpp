#include "formats/pprof/writer.hpp"

#include <algorithm>
#include <map>
#include <protozero/pbf_builder.hpp>
#include <unordered_map>

#include "formats/gzip_stream.hpp"
#include "model/costs.hpp"
#include "model/identities.hpp"
#include "model/text/printable.hpp"

namespace callsift {
namespace {

// The field numbers of pprof's profile.proto.
using Tag = protozero::pbf_tag_type;
enum class ProfileField : Tag {
  sample_type = 1,
  sample = 2,
  mapping = 3,
  location = 4,
  function = 5,
  string = 6,
  time_nanos = 9,
  duration_nanos = 10,
  period_type = 11,
  period = 12,
  comment = 13,
  default_sample_type = 14,
};
enum class TypeField : Tag { type = 1, unit = 2 };
enum class SampleField : Tag { location = 1, value = 2, label = 3 };
enum class LabelField : Tag { key = 1, text = 2 };
enum class MappingField : Tag {
  id = 1,
  limit = 3,
  file = 5,
  build_id = 6,
  has_functions = 7,
  has_files = 8,
  has_lines = 9,
  has_inlined_frames = 10,
};
enum class LocationField : Tag { id = 1, mapping = 2, address = 3, line = 4 };
enum class LineField : Tag { function = 1, line = 2 };
enum class FunctionField : Tag { id = 1, name = 2, file = 4, line = 5 };

template <typename Field>
using Message = protozero::pbf_builder<Field>;

/// pprof counts from 1 and takes 0 for none, which is what kNone wraps to.
std::uint32_t id_of(std::uint32_t index) { return index + 1; }

/// Stores such as Parca know times only in nanoseconds.
std::string_view unit_of(const Metric& metric) {
  return metric.is_time()                           ? "nanoseconds"
         : metric.unit.dimension == Dimension::size ? "bytes"
                                                    : "count";
}

class Encoder {
 public:
  Encoder(const Profile& profile, std::ostream& out) : profile_(profile), gzip_(out) { intern(""); }

  void write_facts(std::span<const Metric> metrics) {
    write_type(ProfileField::sample_type, "samples", "count");
    for (const Metric& metric : metrics) {
      write_type(ProfileField::sample_type, metric.word, unit_of(metric));
    }
    const Run& run = profile_.run;
    write_number(ProfileField::default_sample_type, intern(metrics.front().word));
    write_number(ProfileField::time_nanos, run.started_unix_ns);
    write_number(ProfileField::duration_nanos, run.duration_ns);
    if (run.frequency_hz > 0) {
      write_type(ProfileField::period_type, "cpu", "nanoseconds");
      write_number(ProfileField::period, 1'000'000'000 / run.frequency_hz);
    }
    write_number(ProfileField::comment, intern(printable_command(run.command)));
    for (const std::string& note : wording_of(profile_.notes)) {
      write_number(ProfileField::comment, intern(note));
    }
  }

  void write_samples(std::span<const Metric> metrics) {
    std::map<std::pair<StackId, ThreadId>, std::vector<std::uint64_t>> rows;
    for (std::size_t column = 0; column < metrics.size(); ++column) {
      const CostUnit& unit = metrics[column].unit;
      for (const StackCost& entry : stack_costs(profile_, metrics[column])) {
        std::vector<std::uint64_t>& values = rows[{entry.stack, entry.thread}];
        values.resize(metrics.size() + 1);
        if (column == 0) values.front() = entry.cost.samples;
        values[column + 1] =
            entry.cost.amount * (unit.dimension == Dimension::count ? 1 : unit.weight);
      }
    }
    for (const auto& [key, values] : rows) write_sample(key.first, key.second, values);
  }

  /// Addresses are each ELF file's own, so every mapping starts at 0.
  void write_mappings() {
    std::vector<std::uint64_t> limits(profile_.modules.size());
    for (const Location& location : profile_.locations) {
      if (location.module == kNone) continue;
      limits[location.module] = std::max(limits[location.module], location.address + 1);
    }
    for (ModuleId id = 0; id < profile_.modules.size(); ++id) {
      write<MappingField>(ProfileField::mapping, [&](auto& mapping) {
        mapping.add_uint64(MappingField::id, id_of(id));
        mapping.add_uint64(MappingField::limit, limits[id]);
        mapping.add_uint64(MappingField::file, intern(profile_.modules[id].path));
        mapping.add_uint64(MappingField::build_id, intern(profile_.modules[id].build_id));
        // Otherwise pprof would look for the binary, and name the addresses again.
        for (const auto field : {MappingField::has_functions, MappingField::has_files,
                                 MappingField::has_lines, MappingField::has_inlined_frames}) {
          mapping.add_bool(field, true);
        }
      });
    }
  }

  void write_locations() {
    for (LocationId id = 0; id < profile_.locations.size(); ++id) {
      const Location& location = profile_.locations[id];
      write<LocationField>(ProfileField::location, [&](auto& message) {
        message.add_uint64(LocationField::id, id_of(id));
        message.add_uint64(LocationField::mapping, id_of(location.module));
        const bool past_a_call = location.kind == LocationKind::return_address;
        message.add_uint64(LocationField::address, location.address - (past_a_call ? 1 : 0));
        for (auto frame = location.frames.rbegin(); frame != location.frames.rend(); ++frame) {
          const std::uint64_t function = function_of(*frame);
          Message<LineField> line(message, LocationField::line);
          line.add_uint64(LineField::function, function);
          line.add_uint64(LineField::line, frame->line);
        }
      });
    }
  }

  void finish() { gzip_.finish(); }

 private:
  /// A message's fields may come in any order, so each one goes out as soon as it is known.
  template <typename Field, typename Fill>
  void write(ProfileField field, const Fill& fill) {
    std::string bytes;
    Message<ProfileField> profile(bytes);
    {
      Message<Field> message(profile, field);
      fill(message);
    }
    gzip_.write(bytes);
  }

  void write_number(ProfileField field, std::uint64_t number) {
    std::string bytes;
    Message<ProfileField>(bytes).add_uint64(field, number);
    gzip_.write(bytes);
  }

  void write_type(ProfileField field, std::string_view type, std::string_view unit) {
    write<TypeField>(field, [&](auto& message) {
      message.add_uint64(TypeField::type, intern(type));
      message.add_uint64(TypeField::unit, intern(unit));
    });
  }

  void write_sample(StackId stack, ThreadId id, const std::vector<std::uint64_t>& values) {
    std::vector<std::uint64_t> locations;
    for (; stack != kNone; stack = profile_.stacks[stack].caller) {
      locations.push_back(id_of(profile_.stacks[stack].location));
    }
    const Thread& thread = profile_.threads[id];
    const Process& process = profile_.processes[thread.process];
    write<SampleField>(ProfileField::sample, [&](auto& sample) {
      sample.add_packed_uint64(SampleField::location, locations.begin(), locations.end());
      sample.add_packed_uint64(SampleField::value, values.begin(), values.end());
      const auto add_label = [&](std::string_view key, std::string_view text) {
        Message<LabelField> label(sample, SampleField::label);
        label.add_uint64(LabelField::key, intern(key));
        label.add_uint64(LabelField::text, intern(text));
      };
      add_label("thread", thread.name);
      add_label("tid", tids_.labels[id]);
      add_label("process", process.name);
      add_label("pid", pids_.labels[thread.process]);
      if (!process.rank.empty()) add_label("rank", process.rank);
    });
  }

  /// pprof has no file for a line, only for its function: so each pair is a function there.
  std::uint64_t function_of(const SourceFrame& frame) {
    const Function& function = profile_.functions[frame.function];
    const FileId file = frame.file == kNone ? function.file : frame.file;
    const auto [entry, fresh] =
        functions_.try_emplace({frame.function, file}, functions_.size() + 1);
    const std::uint64_t id = entry->second;
    if (!fresh) return id;
    write<FunctionField>(ProfileField::function, [&](auto& message) {
      message.add_uint64(FunctionField::id, id);
      message.add_uint64(FunctionField::name, intern(printable_name(function.name)));
      if (file != kNone) message.add_uint64(FunctionField::file, intern(profile_.files[file]));
      if (file == function.file) message.add_uint64(FunctionField::line, function.line);
    });
    return id;
  }

  std::uint64_t intern(std::string_view text) {
    const auto [entry, fresh] = strings_.try_emplace(std::string(text), strings_.size());
    if (fresh) {
      std::string bytes;
      Message<ProfileField>(bytes).add_string(ProfileField::string, printable(text));
      gzip_.write(bytes);
    }
    return entry->second;
  }

  const Profile& profile_;
  Identities pids_ = process_identities(profile_);
  Identities tids_ = thread_identities(profile_);
  GzipStream gzip_;
  std::unordered_map<std::string, std::uint64_t> strings_;
  std::map<std::pair<FunctionId, FileId>, std::uint64_t> functions_;
};

}  // namespace

void write_pprof(const Profile& profile, const ExportOptions& options, std::ostream& out) {
  const auto metrics = options.is_only_metric ? std::vector{options.metric} : metrics_of(profile);
  Encoder encoder(profile, out);
  encoder.write_facts(metrics);
  encoder.write_mappings();
  encoder.write_locations();
  encoder.write_samples(metrics);
  encoder.finish();
}

}  // namespace callsift
