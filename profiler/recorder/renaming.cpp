#include "profiler/recorder/renaming.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "formats/printable.hpp"
#include "formats/recording_chunks.hpp"
#include "formats/recording_fields.hpp"
#include "formats/recording_reader.hpp"
#include "formats/recording_writer.hpp"
#include "profiler/recorder/naming.hpp"
#include "profiler/recorder/staged_file.hpp"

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
  const auto file = [&](FileId id) {
    if (id == kNone) return kNone;
    const auto known = std::ranges::find(profile.files, earlier.files[id]);
    const auto index = static_cast<FileId>(known - profile.files.begin());
    if (known == profile.files.end()) profile.files.push_back(earlier.files[id]);
    return index;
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

// Up to the last whole chunk, less a set of names that never got its end.
std::uintmax_t size_to_keep(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  read_recording_header(in, path.string());
  std::uintmax_t kept = in.tellg();
  std::uintmax_t whole = kept;
  try {
    while (const std::optional<Chunk> chunk = read_chunk(in)) {
      whole = in.tellg();
      if (chunk->kind < ChunkKind::files || chunk->kind > ChunkKind::symbols) kept = whole;
    }
  } catch (const RecordingDamage&) {
    // A recording that was cut short loses only part of one chunk. Other damage may hide much more.
    if (file_size(path) - whole > kMostToDiscard) {
      throw std::runtime_error(fmt::format(
          "'{}' is damaged, so it was left as it is. `callsift report` reads its first part.",
          path.string()));
    }
  }
  return kept;
}

}  // namespace

Profile rename_recording(const fs::path& path, const symbolizer::Options& options) {
  const Profile earlier = read_recording(path, SampleDetail::merged);
  const Descriptor original(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(original.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw std::runtime_error(fmt::format(
        "'{}' is still being recorded. `callsift report` can read it meanwhile.", path.string()));
  }
  const std::uintmax_t kept = size_to_keep(path);
  Profile profile = earlier;
  std::vector<std::string> notes = name_profile(profile, {}, options);
  const auto before = quality_of_names(earlier);
  const auto after = quality_of_names(profile);
  for (ModuleId module = 0; module < profile.modules.size(); ++module) {
    if (after[module] >= before[module]) continue;
    restore_names(module, earlier, profile);
    const std::string_view name = base_name(profile.modules[module].path);
    std::erase_if(notes,
                  [&](const std::string& note) { return note.find(name) != std::string::npos; });
  }

  const fs::path target = canonical(path);
  StagedFile staged(target);
  copy_file(target, staged.handle(), fs::copy_options::overwrite_existing);
  resize_file(staged.handle(), kept);
  lseek(staged.descriptor(), 0, SEEK_END);
  RecordingWriter writer(staged.descriptor(), RecordingWriter::Start::after_earlier_chunks);
  writer.add_names(profile, notes);
  writer.flush();
  staged.publish(target);
  return read_recording(target, SampleDetail::merged);
}

}  // namespace callsift
