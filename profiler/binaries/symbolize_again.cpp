#include "profiler/binaries/symbolize_again.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "formats/recording/chunks.hpp"
#include "formats/recording/note_entries.hpp"
#include "formats/recording/reader.hpp"
#include "formats/recording/writer.hpp"
#include "model/text/printable.hpp"
#include "profiler/binaries/naming.hpp"
#include "profiler/os/staged_file.hpp"

namespace callsift {
namespace fs = std::filesystem;
namespace {

constexpr std::uintmax_t kMostToDiscard = 1 << 16;

// How many of each module's locations have a line, a real name, and a known function start.
std::vector<std::array<std::size_t, 3>> quality_of_names(const Profile& profile) {
  std::vector<std::array<std::size_t, 3>> quality(profile.modules.size());
  for (const Location& location : profile.locations) {
    if (location.module == kNone || location.frames.empty()) continue;
    const SourceFrame& frame = location.frames.front();
    const std::string& name = profile.functions[frame.function].name;
    auto& counts = quality[location.module];
    counts[0] += frame.line != 0 ? 1 : 0;
    counts[1] += name.find("+0x") == std::string::npos ? 1 : 0;
    counts[2] += name.ends_with(fmt::format("{:x}", location.address)) ? 0 : 1;
  }
  return quality;
}

void restore_names(ModuleId module, const Profile& earlier, Profile& profile) {
  std::map<std::string, FileId> files;
  for (FileId id = 0; id < profile.files.size(); ++id) files.try_emplace(profile.files[id], id);
  const auto file = [&](FileId id) {
    if (id == kNone) return kNone;
    const auto [known, is_new] = files.try_emplace(earlier.files[id], profile.files.size());
    if (is_new) profile.files.push_back(earlier.files[id]);
    return known->second;
  };
  std::map<FunctionId, FunctionId> functions;
  for (std::size_t id = 0; id < profile.locations.size(); ++id) {
    if (profile.locations[id].module != module) continue;
    for (SourceFrame& frame : profile.locations[id].frames = earlier.locations[id].frames) {
      const auto [entry, is_new] = functions.try_emplace(frame.function, profile.functions.size());
      if (is_new) {
        Function& function = profile.functions.emplace_back(earlier.functions[frame.function]);
        function.file = file(function.file);
      }
      frame = {entry->second, file(frame.file), frame.line};
    }
  }
  for (std::size_t id = 0; id < profile.wait_objects.size(); ++id) {
    WaitObject& object = profile.wait_objects[id];
    if (object.module == module) object.symbol = earlier.wait_objects[id].symbol;
  }
}

// Version 0.1.0 stored its verdict among the notes on names.
bool is_verdict(const Note& note) {
  return topic_of(note) == NoteTopic::verdict || topic_of(note) == NoteTopic::conditions;
}

struct Stored {
  std::uintmax_t size = 0;  // up to the last whole chunk, less a set of names without its end
  Notes naming_notes;
};

Stored scan_chunks(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  read_recording_header(in, path.string());
  std::uintmax_t whole = in.tellg();
  Stored stored{whole};
  try {
    while (const std::optional<Chunk> chunk = read_chunk(in)) {
      whole = in.tellg();
      if (chunk->kind < ChunkKind::files || chunk->kind > ChunkKind::symbols) stored.size = whole;
      if (chunk->kind != ChunkKind::names_end) continue;
      FieldReader entry(FieldReader(chunk->entries).text());
      stored.naming_notes = read_naming_notes(entry);
    }
  } catch (const RecordingDamage&) {
    // A recording that was cut short loses only part of one chunk. Other damage may hide much more.
    if (file_size(path) - whole > kMostToDiscard) {
      throw std::runtime_error(fmt::format(
          "'{}' is damaged, so it was left as it is. `callsift report` reads its first part.",
          path.string()));
    }
  }
  return stored;
}

}  // namespace

Profile symbolize_again(const fs::path& path, const symbolizer::Options& options) {
  const Profile earlier = read_recording(path, SampleDetail::merged);
  const Descriptor original(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(original.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw std::runtime_error(fmt::format(
        "'{}' is still being recorded. `callsift report` can read it meanwhile.", path.string()));
  }
  const Stored stored = scan_chunks(path);
  Profile profile = earlier;
  Notes notes = name_profile(profile, {}, options);
  const auto before = quality_of_names(earlier);
  const auto after = quality_of_names(profile);
  for (ModuleId module = 0; module < profile.modules.size(); ++module) {
    if (after[module] >= before[module]) continue;
    restore_names(module, earlier, profile);
    const std::string_view name = base_name(profile.modules[module].path);
    const auto is_on_module = [&](const Note& note) {
      if (note.kind == "other") return note.sentence.find(name) != std::string::npos;
      return !note.subject.empty() && base_name(note.subject) == name && !is_verdict(note);
    };
    std::erase_if(notes, is_on_module);
    std::ranges::copy_if(stored.naming_notes, std::back_inserter(notes), is_on_module);
  }
  std::ranges::copy_if(stored.naming_notes, std::back_inserter(notes), is_verdict);

  const fs::path target = canonical(path);
  StagedFile staged(target);
  copy_file(target, staged.handle(), fs::copy_options::overwrite_existing);
  resize_file(staged.handle(), stored.size);
  lseek(staged.descriptor(), 0, SEEK_END);
  RecordingWriter writer(staged.descriptor(), RecordingWriter::Start::after_earlier_chunks);
  writer.add_names(profile, notes);
  writer.flush();
  staged.publish(target);
  return read_recording(target, SampleDetail::merged);
}

}  // namespace callsift
