#include "profiler/recorder/sink/mapped_files.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "profiler/os/descriptor_budget.hpp"
#include "symbolizer/elf/elf_file.hpp"

namespace callsift {
namespace {

constexpr std::string_view kDeleted = " (deleted)";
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

bool open_at(const std::string& place, MappedFile& file) {
  // Merely opening a FIFO or a device can have effects.
  struct stat status {};
  if (stat(place.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  Descriptor descriptor(::open(place.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!descriptor || !has_build_id(descriptor, file.module.build_id)) return false;
  file.descriptor = std::move(descriptor);
  file.module.file_size = status.st_size;
  file.module.modified_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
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
    // The loader and the kernel know one file by different paths, so its inode stands in.
    std::string place = path;
    if (struct stat status{}; fstat(file.descriptor.get(), &status) == 0) {
      place = fmt::format("{}:{}", status.st_dev, status.st_ino);
    }
    const std::int64_t modified_ns = build_id.empty() ? file.module.modified_ns : 0;
    file.is_readable = static_cast<bool>(file.descriptor);
    file.descriptor = kept_if_spare(std::move(file.descriptor), Worth::outlives_file);
    found = &files_.try_emplace({place, build_id, modified_ns}, std::move(file)).first->second;
  }
  if (!build_id.empty()) by_path_and_build_id_[{path, build_id}] = found;
  return *found;
}

MappedFile& MappedFiles::find(const FileView& view, const MapsLine& line) {
  return find(view.pid(), line.begin, line.path, "");
}

OpenModules MappedFiles::open_modules() const {
  OpenModules open;
  for (const auto& [key, file] : files_) {
    if (file.id != kNone && file.descriptor) open[file.id] = file.descriptor.get();
  }
  return open;
}

}  // namespace callsift
