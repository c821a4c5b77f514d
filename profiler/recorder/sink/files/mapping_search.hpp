// The ways to the very file behind a mapping that the kernel has told of. A path alone proves
// nothing: it may lead to the host's file for a container's, or to the next version.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/sink/file_view.hpp"
#include "profiler/recorder/sink/files/loaded_file.hpp"

namespace callsift {

/// What the kernel appends to the path of a file that no longer lies there.
inline constexpr std::string_view kDeleted = " (deleted)";

/// Each way returns a descriptor for reading, which is not valid if it leads nowhere.
class MappingSearch {
 public:
  /// Both must outlive it.
  MappingSearch(const FileView& view, const MapsLine& line);

  /// Without kDeleted.
  const std::string& path() const { return path_; }
  /// The one in which the file was found, or else the process's.
  const std::shared_ptr<const Root>& root() const { return root_; }

  /// Quick, and works when the process is gone.
  Descriptor by_path();
  /// Through the links in /proc, which hold deleted files too.
  Descriptor by_process();
  /// Another file at the path that is of the same build, as after a package is installed again.
  Descriptor same_build(const std::string& build_id) const;

  /// Null if the process no longer has the mapping, or its memory may not be read.
  const LoadedFile* in_memory();

 private:
  struct Live {
    Task task;
    MapsLine line;  // as the maps have it now
    std::optional<LoadedFile> file;
  };

  const Live* live();
  Descriptor open_in(const std::shared_ptr<const Root>& root);
  Descriptor open_if_mapped(const Descriptor& located);

  const FileView& view_;
  const MapsLine& line_;
  std::string path_;
  std::shared_ptr<const Root> root_;
  bool has_looked_ = false;
  std::optional<Live> live_;
};

/// Empty if it has none, or is no ELF file.
std::string build_id_of(const Descriptor& file);

}  // namespace callsift
