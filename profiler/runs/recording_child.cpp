#include "profiler/runs/recording_child.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "profiler/recorder/sources/agent/agent_notes.hpp"
#include "profiler/recorder/sources/installed_files.hpp"
#include "profiler/recorder/sources/outside/access.hpp"

namespace callsift {
namespace fs = std::filesystem;

RecordingChild::RecordingChild(const HeldSignals&) {
  const char* given = std::getenv("TMPDIR");
  const fs::path parent = given != nullptr && *given != '\0' ? given : "/tmp";
  std::string name = fs::absolute(parent / "callsift-XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) {
    throw_errno(fmt::format("cannot keep temporary files in '{}' (set TMPDIR to another folder)",
                            parent.string()));
  }
  folder_ = name;
}

RecordingChild::~RecordingChild() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::vector<std::string> RecordingChild::command(const std::vector<std::string>& flags,
                                                 const std::vector<std::string>& program) const {
  // Given a folder, `record` chooses the name. It would expand a % in the folder's own.
  std::string output;
  for (const char letter : folder_.string()) output.append(letter == '%' ? 2 : 1, letter);
  std::vector<std::string> words = {own_program(), "record", "--quiet",
                                    "--no-export", "-o",     output + '/'};
  words.insert(words.end(), flags.begin(), flags.end());
  words.emplace_back("--");
  words.insert(words.end(), program.begin(), program.end());
  return words;
}

Profile RecordingChild::take_recording(RunOutcome& outcome, SampleDetail detail,
                                       const fs::path& keep_as) const {
  const fs::directory_iterator file(folder_);
  Profile profile;
  if (file != fs::directory_iterator()) {
    profile = read_recording(file->path(), detail);
    if (!keep_as.empty()) fs::copy_file(file->path(), keep_as);
    fs::remove(file->path());
  }
  if (!profile.run.finished || !profile.run.exit_status) {
    constexpr std::string_view kPrefix = "callsift: ";
    const std::string& said = outcome.last_error_line;
    throw std::runtime_error(said.starts_with(kPrefix)
                                 ? said.substr(kPrefix.size())
                                 : "the program was not recorded. Try `callsift doctor PROGRAM`.");
  }
  outcome.usage.wall_s = static_cast<double>(profile.run.duration_ns) / 1e9;
  return profile;
}

void require_enterable(const std::string& program) {
  const AgentLibrary agent;
  const protocol::Obstacle obstacle = protocol::find_obstacle(locate_program(program).c_str());
  if (obstacle == protocol::Obstacle::none ||
      (can_sample_from_outside(obstacle) && !perf_refusal()))
    return;
  throw std::runtime_error(wording_of(note_on(obstacle, program)));
}

}  // namespace callsift
