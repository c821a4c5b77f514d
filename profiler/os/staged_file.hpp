// An output file that takes its name only when told to, so a failure never harms an earlier file.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

#include "profiler/os/descriptor.hpp"

namespace callsift {

/// Private to its user, and removed again unless it is published.
class StagedFile {
 public:
  /// Throws, naming `target` and the cause, if a file of that name could not be written.
  explicit StagedFile(const std::filesystem::path& target);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  int descriptor() const { return file_.get(); }
  /// A path that opens this very file, whatever has become of its name.
  std::filesystem::path handle() const;

  /// Whether `path` names this very file.
  bool is_at(const std::filesystem::path& path) const;
  /// False once it is published, and if someone has deleted it.
  bool is_staged() const { return is_at(temporary_); }

  /// Replaces `target`, which must lie in the folder that the constructor's did.
  void publish(const std::filesystem::path& target);

 private:
  std::filesystem::path temporary_;
  Descriptor file_;
};

/// Replaces `target` with what `write` produces, all at once or not at all. A device or a pipe,
/// such as /dev/stdout, is written in place.
void write_file(const std::filesystem::path& target,
                const std::function<void(std::ostream&)>& write);

}  // namespace callsift
