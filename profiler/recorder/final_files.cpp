#include "profiler/recorder/final_files.hpp"

#include <fmt/format.h>

#include "formats/recording/reader.hpp"

namespace callsift {
namespace {

// A recording without its names still opens, and is then named from the binaries on disk.
void store_names(RecordingWriter& writer, const StagedFile& file, const Profile& profile,
                 const Notes& notes) {
  writer.flush();
  const std::uintmax_t unnamed_size = file_size(file.handle());
  writer.add_names(profile, notes);
  try {
    writer.flush();
  } catch (const std::system_error&) {
    resize_file(file.handle(), unnamed_size);
    throw;
  }
}

}  // namespace

FinalFiles write_final_files(Session& session, OutputFiles& files, const Judge& judge,
                             EarlyOpening early) {
  RecordingWriter& writer = session.sink().journal.writer();
  files.require_intact();
  FinalFiles written{read_recording(files.file().handle(), SampleDetail::merged_with_history)};
  Profile& profile = written.profile;
  MappedFiles& mapped = session.sink().files;
  const Notes notes =
      name_profile(profile, mapped.open_modules(),
                   mapped.with_containers(session.settings().naming), std::move(early));
  // The verdict is about the run, so it is not kept with the names, which `symbolize` replaces.
  for (Note& note : judge(profile)) {
    writer.add_note(note);
    profile.notes.push_back(std::move(note));
  }
  profile.notes.insert(profile.notes.end(), notes.begin(), notes.end());
  if (!session.failure().empty()) written.failures.push_back(session.failure());
  try {
    if (session.failure().empty()) store_names(writer, files.file(), profile, notes);
  } catch (const std::system_error& error) {
    written.failures.push_back(
        fmt::format("The names could not be stored in '{}': {}. Make room, then run `callsift "
                    "symbolize` on it.",
                    files.recording().string(), error.code().message()));
  }
  if (auto move = files.restore()) written.failures.push_back(std::move(*move));
  try {
    if (session.settings().exports) {
      files.write_export(profile);
      written.is_exported = true;
    }
  } catch (const std::runtime_error& error) {
    written.failures.emplace_back(error.what());
  }
  return written;
}

}  // namespace callsift
