#include "profiler/recorder/module_files.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <filesystem>

#include "profiler/recorder/proc_files.hpp"
#include "symbolizer/elf/elf_file.hpp"

namespace callsift {
namespace {

constexpr std::string_view kDeleted = " (deleted)";

// Every 64-bit process has the same one as we do.
std::vector<std::byte> own_vdso() {
  const auto* image = reinterpret_cast<const std::byte*>(getauxval(AT_SYSINFO_EHDR));
  if (image == nullptr) return {};
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image);
  return {image, image + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
}

// The process's own view comes first: in another mount namespace, our path names another file.
std::vector<std::string> places_of(pid_t pid, const std::string& path) {
  const std::string process = fmt::format("/proc/{}", pid);
  constexpr std::string_view kSelf = "/proc/self";
  if (path.starts_with(kSelf)) return {process + path.substr(kSelf.size())};
  std::error_code gone;
  const std::string executable = std::filesystem::read_symlink(process + "/exe", gone);
  if (executable == path || executable == path + std::string(kDeleted)) {
    return {process + "/exe", path};
  }
  return {process + (path.starts_with('/') ? "/root" : "/cwd/") + path, path};
}

// Opens the very file that is mapped, even if it has been deleted, but only for an administrator.
std::string mapped_file(pid_t pid, std::uint64_t address) {
  for (const MapsLine& line : read_maps({pid, pid})) {
    if (line.begin != address) continue;
    return fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, line.begin, line.end);
  }
  return {};
}

bool has_build_id(const Descriptor& descriptor, const std::string& build_id) {
  try {
    return build_id.empty() ||
           symbolizer::ElfFile::borrow(descriptor.get(), "").build_id() == build_id;
  } catch (const symbolizer::UnusableFile&) {
    return false;
  }
}

bool open_at(const std::string& place, ModuleFile& file) {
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

ModuleFile open_module(pid_t pid, std::uint64_t address, const std::string& path,
                       const std::string& build_id) {
  ModuleFile file{{.path = path, .build_id = build_id}};
  if (path == kVdsoPath) {
    file.module.image = own_vdso();
    return file;
  }
  for (const std::string& place : places_of(pid, path)) {
    if (open_at(place, file)) return file;
  }
  open_at(mapped_file(pid, address), file);
  return file;
}

}  // namespace

ModuleFile& ModuleFiles::find(pid_t pid, std::uint64_t address, std::string path,
                              const std::string& build_id) {
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
  if (const auto known = files_.find({path, build_id, 0}); known != files_.end()) {
    return known->second;
  }
  ModuleFile file = open_module(pid, address, path, build_id);
  const std::int64_t modified_ns = build_id.empty() ? file.module.modified_ns : 0;
  return files_.try_emplace({path, build_id, modified_ns}, std::move(file)).first->second;
}

OpenModules ModuleFiles::open_modules() const {
  OpenModules open;
  for (const auto& [key, file] : files_) {
    if (file.id != kNone && file.descriptor) open[file.id] = file.descriptor.get();
  }
  return open;
}

}  // namespace callsift
