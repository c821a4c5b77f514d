// The ELF files of all processes. Each is opened as soon as it is met, so that it can still be read
// after it is deleted or rebuilt, but enters the recording only when something refers to it.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "profiler/binaries/naming.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/rules/file_rules.hpp"
#include "profiler/recorder/sink/file_view.hpp"

namespace callsift {

inline constexpr std::string_view kVdsoPath = "[vdso]";

struct MappedFile {
  Module module;
  Descriptor descriptor;  // unless there was none to spare
  ModuleId id = kNone;
  bool is_readable = false;
  bool is_rebuilt = false;           // from a process's memory, so it has only exported names
  std::shared_ptr<const Root> root;  // where it was found from outside, if it was
  std::unique_ptr<FileRules> rules;  // see MappedFiles::rules_of
  std::optional<unwinder::CodeRange> cold_evaluation;  // of a Python, once it has been looked for
};

class MappingSearch;

class MappedFiles {
 public:
  /// `path` is as the process sees it, and is mapped at `address`. One file is one result, by
  /// whichever path it is reached. That lives as long as this object.
  MappedFile& find(pid_t pid, std::uint64_t address, std::string path, const std::string& build_id);

  /// For a mapping that only the kernel has told of, by its maps or a perf event. Reads the build
  /// ID from the file. Without a `descriptor`, the very file could not be had.
  MappedFile& find(const FileView& view, const MapsLine& line);

  /// Where to look for unwind rules that a file lacks. Nothing is downloaded during a run.
  void seek_rules_as(symbolizer::Options options) {
    search_for_rules_ = std::move(options);
    search_for_rules_.debuginfod = false;
  }
  FileRules& rules_of(MappedFile& file) const {
    if (!file.rules)
      file.rules = std::make_unique<FileRules>(file.module, file.descriptor, search_for_rules_);
    return *file.rules;
  }

  OpenModules open_modules() const;
  /// Offers those that have entered the recording, and are no container's.
  void open_early(EarlyOpening& early, const symbolizer::Options& options) const;
  /// Adds the places of debug files in the containers that recorded modules came from. They can
  /// be reached as long as this object lives.
  symbolizer::Options with_containers(symbolizer::Options options);

 private:
  struct Sighting {
    MappedFile* file = nullptr;
    pid_t pid = 0;
  };

  MappedFile* with_build_id(const std::string& build_id);
  MappedFile& vdso();
  MappedFile& enter(Descriptor descriptor, const MappingSearch& search, bool is_rebuilt = false);
  MappedFile* find_without_path(MappingSearch& search);

  // Where it lies, its build ID, and for want of one the time of its last change.
  std::map<std::tuple<std::string, std::string, std::int64_t>, MappedFile> files_;
  std::map<std::pair<std::string, std::string>, MappedFile*> by_path_and_build_id_;
  // By device, inode, size and the time of the last change, which saves reading the build ID.
  std::map<std::tuple<dev_t, ino_t, std::uint64_t, std::int64_t>, MappedFile*> by_status_;
  // By the root's serial number, path and inode: for a file that is no longer at its path.
  std::map<std::tuple<std::uint64_t, std::string, std::uint64_t>, Sighting> sightings_;
  MappedFile* vdso_ = nullptr;
  symbolizer::Options search_for_rules_;
  std::vector<Descriptor> debug_folders_;
};

}  // namespace callsift
