#include "profiler/recorder/sink/mapped_files.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <set>

#include "profiler/os/descriptor_budget.hpp"
#include "profiler/recorder/sink/files/mapping_search.hpp"
#include "profiler/recorder/sink/files/root.hpp"
#include "symbolizer/elf/elf_file.hpp"

namespace callsift {
namespace {

constexpr std::string_view kUnknownPath = "[unknown file]";
const std::time_t kStartedAt = std::time(nullptr);

// Every 64-bit process has the same one as we do.
std::vector<std::byte> own_vdso() {
  const auto* image = reinterpret_cast<const std::byte*>(getauxval(AT_SYSINFO_EHDR));
  if (image == nullptr) return {};
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image);
  return {image, image + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
}

// The process's own view comes first: in another mount namespace, our path names another file.
std::vector<std::string> places_of(pid_t pid, const std::string& path) {
  const std::string process = process_folder(pid);
  constexpr std::string_view kSelf = "/proc/self";
  if (path.starts_with(kSelf)) return {process + path.substr(kSelf.size())};
  std::error_code gone;
  const std::string executable = std::filesystem::read_symlink(process + "/exe", gone);
  if (executable == path || executable == path + std::string(kDeleted)) {
    return {process + "/exe", path};
  }
  return {process + (path.starts_with('/') ? "/root" : "/cwd/") + path, path};
}

std::optional<MapsLine> mapping_at(pid_t pid, std::uint64_t address) {
  for (MapsLine& line : read_maps({pid, pid})) {
    if (line.begin == address) return std::move(line);
  }
  return std::nullopt;
}

// Without a build ID, only the kernel can tell. Reading the maps is dear, and a file that is older
// than the run has not replaced another during it.
bool has_replaced(const Descriptor& file, pid_t pid, std::uint64_t address, bool was_deleted) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || (!was_deleted && status.st_ctime < kStartedAt - 1))
    return false;
  const std::optional<MapsLine> mapped = mapping_at(pid, address);
  return mapped ? mapped->path.ends_with(kDeleted) && mapped->inode != status.st_ino : was_deleted;
}

bool has_build_id(const Descriptor& descriptor, const std::string& build_id) {
  try {
    return build_id.empty() ||
           symbolizer::ElfFile::borrow(descriptor.get(), "").build_id() == build_id;
  } catch (const symbolizer::UnusableFile&) {
    return false;
  }
}

std::int64_t modified_ns_of(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

// The loader and the kernel know one file by different paths, so its inode stands in.
std::string place_of(const struct stat& status) {
  return fmt::format("{}:{}", status.st_dev, status.st_ino);
}

bool open_at(const std::string& place, MappedFile& file) {
  // Merely opening a FIFO or a device can have effects.
  struct stat status {};
  if (stat(place.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  Descriptor descriptor(::open(place.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!descriptor || !has_build_id(descriptor, file.module.build_id)) return false;
  file.descriptor = std::move(descriptor);
  file.module.file_size = status.st_size;
  file.module.modified_ns = modified_ns_of(status);
  return true;
}

MappedFile open_module(pid_t pid, std::uint64_t address, const std::string& path,
                       const std::string& build_id, bool was_deleted) {
  MappedFile file{{.path = path, .build_id = build_id}};
  if (path == kVdsoPath) {
    file.module.image = own_vdso();
    return file;
  }
  for (const std::string& place : places_of(pid, path)) {
    if (!open_at(place, file)) continue;
    if (!build_id.empty() || !has_replaced(file.descriptor, pid, address, was_deleted)) return file;
    file.descriptor = {};
    file.module.modified_ns = -1;  // which no file matches, when it is named later
  }
  // The very file that is mapped, even if it has been deleted, but only for an administrator.
  if (const std::optional<MapsLine> line = mapping_at(pid, address)) {
    open_at(fmt::format("{}/map_files/{:x}-{:x}", process_folder(pid), line->begin, line->end),
            file);
  }
  return file;
}

}  // namespace

MappedFile* MappedFiles::with_build_id(const std::string& build_id) {
  for (auto& [key, file] : files_) {
    if (!build_id.empty() && file.module.build_id == build_id) return &file;
  }
  return nullptr;
}

MappedFile& MappedFiles::find(pid_t pid, std::uint64_t address, std::string path,
                              const std::string& build_id) {
  // A process without a /proc of its own, as in a chroot, cannot tell where its files lie.
  if (!path.starts_with('/') && path != kVdsoPath) {
    if (const std::optional<MapsLine> line = mapping_at(pid, address)) path = line->path;
    if (path.empty()) path = kUnknownPath;
  }
  const bool was_deleted = path.ends_with(kDeleted);
  if (was_deleted) path.resize(path.size() - kDeleted.size());
  const auto known = by_path_and_build_id_.find({path, build_id});
  if (known != by_path_and_build_id_.end()) return *known->second;

  MappedFile file = open_module(pid, address, path, build_id, was_deleted);
  MappedFile* found = file.descriptor ? nullptr : with_build_id(build_id);
  if (found == nullptr || (!found->is_readable && found->module.path != path)) {
    std::string place = path;
    if (struct stat status{}; fstat(file.descriptor.get(), &status) == 0) place = place_of(status);
    const std::int64_t modified_ns = build_id.empty() ? file.module.modified_ns : 0;
    file.is_readable = static_cast<bool>(file.descriptor);
    file.descriptor = kept_if_spare(std::move(file.descriptor), Worth::outlives_file);
    found = &files_.try_emplace({place, build_id, modified_ns}, std::move(file)).first->second;
  }
  if (!build_id.empty()) by_path_and_build_id_[{path, build_id}] = found;
  return *found;
}

MappedFile& MappedFiles::vdso() {
  if (vdso_ != nullptr) return *vdso_;
  const std::vector<std::byte> image = own_vdso();
  Descriptor copy = memory_file_with(image);
  vdso_ = &find(getpid(), 0, std::string(kVdsoPath), build_id_of(copy));
  vdso_->descriptor = std::move(copy);
  return *vdso_;
}

MappedFile& MappedFiles::enter(Descriptor descriptor, const MappingSearch& search,
                               bool is_rebuilt) {
  struct stat status {};
  fstat(descriptor.get(), &status);
  Module module{.path = search.path(),
                .file_size = static_cast<std::uint64_t>(status.st_size),
                .modified_ns = modified_ns_of(status)};
  MappedFile*& file =
      by_status_[{status.st_dev, status.st_ino, module.file_size, module.modified_ns}];
  if (file == nullptr) {
    module.build_id = build_id_of(descriptor);
    const std::pair name(module.path, module.build_id);
    const auto namesake = by_path_and_build_id_.find(name);
    file = namesake != by_path_and_build_id_.end()
               ? namesake->second
               : &files_
                      .try_emplace({place_of(status), module.build_id,
                                    module.build_id.empty() ? module.modified_ns : 0},
                                   MappedFile{module})
                      .first->second;
    if (!module.build_id.empty()) by_path_and_build_id_[name] = file;
  }
  if (!file->root) file->root = search.root();
  if (!file->descriptor) {
    file->descriptor = kept_if_spare(std::move(descriptor), Worth::outlives_file);
    file->is_readable = true;
    file->is_rebuilt = is_rebuilt;
  }
  return *file;
}

MappedFile* MappedFiles::find_without_path(MappingSearch& search) {
  if (Descriptor file = search.by_process()) return &enter(std::move(file), search);
  const LoadedFile* loaded = search.in_memory();
  Descriptor rebuilt = loaded != nullptr ? loaded->rebuild() : Descriptor();
  if (!rebuilt) return nullptr;
  const std::string build_id = build_id_of(rebuilt);
  if (MappedFile* known = with_build_id(build_id); known != nullptr && known->descriptor) {
    return known;
  }
  if (Descriptor twin = search.same_build(build_id)) return &enter(std::move(twin), search);
  return &enter(std::move(rebuilt), search, true);
}

MappedFile& MappedFiles::find(const FileView& view, const MapsLine& line) {
  if (line.path == kVdsoPath) return vdso();
  MappingSearch search(view, line);
  Sighting& last = sightings_[{view.root()->serial(), search.path(), line.inode}];
  if (Descriptor file = search.by_path()) {
    last = {&enter(std::move(file), search), view.pid()};
    return *last.file;
  }
  // An inode's number is used again once its file is gone, which an open descriptor prevents; but
  // not one of a rebuilt file. What could not be had of one process may be had of the next.
  const auto still_holds = [&](const MappedFile& file) {
    if (!file.descriptor) return last.pid == view.pid();
    const LoadedFile* loaded = file.is_rebuilt ? search.in_memory() : nullptr;
    return loaded == nullptr || !loaded->differs_from(file.descriptor);
  };
  if (last.file != nullptr && still_holds(*last.file)) return *last.file;
  MappedFile* found = find_without_path(search);
  if (found == nullptr && last.file != nullptr && !last.file->descriptor) found = last.file;
  last = {found, view.pid()};
  if (last.file == nullptr) {
    // No file has this size and time, so naming will not take the one that lies at the path.
    MappedFile lost{{.path = search.path(), .file_size = 1, .modified_ns = -1}};
    last.file = &files_.try_emplace({search.path(), "", -1}, std::move(lost)).first->second;
  }
  return *last.file;
}

void MappedFiles::open_early(EarlyOpening& early, const symbolizer::Options& options) const {
  for (const auto& [key, file] : files_) {
    const bool is_ours = file.root == nullptr || file.root->is_ours();
    if (file.id != kNone && file.descriptor && is_ours) {
      early.offer(file.id, file.module, file.descriptor.get(), options);
    }
  }
}

OpenModules MappedFiles::open_modules() const {
  OpenModules open;
  for (const auto& [key, file] : files_) {
    if (file.id != kNone && file.descriptor) open[file.id] = file.descriptor.get();
  }
  return open;
}

symbolizer::Options MappedFiles::with_containers(symbolizer::Options options) {
  std::set<const Root*> seen;
  for (const auto& [key, file] : files_) {
    const Root* root = file.root.get();
    if (file.id == kNone || root == nullptr || root->is_ours() || !seen.insert(root).second)
      continue;
    // Under the root itself, the search finds a debug file that lies beside its binary.
    for (const std::string& path : {options.system_debug_folder, std::string("/")}) {
      Descriptor folder = kept_if_spare(root->locate(path), Worth::outlives_file);
      if (path.empty() || !folder) continue;
      options.debug_folders.push_back(path_through(folder));
      debug_folders_.push_back(std::move(folder));
    }
  }
  return options;
}

}  // namespace callsift
