// Chooses the names of a run's two files, and keeps an earlier profile until there is a new one.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "model/profile.hpp"
#include "profiler/os/staged_file.hpp"

namespace callsift {

/// This process's rank, if Open MPI, MPICH or Slurm started it as one of several.
std::optional<unsigned> cluster_rank();

/// The recording that a run of this stem would replace, if there is one.
std::optional<std::filesystem::path> earlier_recording(const std::string& stem);

class OutputFiles {
 public:
  /// Throws if the files could not be written. In `stem`, %r is the rank, %a the task of a job
  /// array, %h the host and %p the process. An empty one, or a folder, leaves the names to us.
  OutputFiles(const std::string& stem, bool exports);

  /// Gives the recording its name, in place of an earlier profile of that stem.
  void publish(const std::string& program, pid_t pid);

  /// Throws if someone has written over the recording.
  void require_intact() const;
  /// Once it is whole: if the recording has lost its name, puts a copy there, or failing that
  /// nearby. Returns a sentence if the names had to change. Throws if there is no place for it.
  std::optional<std::string> restore();

  void write_export(const Profile& named) const;

  const StagedFile& file() const { return file_; }
  const std::filesystem::path& recording() const { return recording_; }
  const std::filesystem::path& callgrind() const { return callgrind_; }

 private:
  void copy_to(const std::filesystem::path& target) const;

  std::filesystem::path working_folder_;  // by name, since it may be removed and made anew
  std::string stem_;
  StagedFile file_;
  std::filesystem::path recording_;
  std::filesystem::path callgrind_;
};

}  // namespace callsift
