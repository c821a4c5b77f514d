#include "profiler/recorder/sink/files/mapping_search.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "profiler/os/live_thread.hpp"
#include "profiler/recorder/sink/files/root.hpp"
#include "symbolizer/elf/elf_file.hpp"

namespace callsift {
namespace {

std::string without_deleted(std::string path) {
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
  return path;
}

// The maps escape a line break, and nothing else.
std::string unescaped(std::string path) {
  constexpr std::string_view kBreak = "\\012";
  for (std::size_t at = 0; (at = path.find(kBreak, at)) != path.npos;) {
    path.replace(at, kBreak.size(), 1, '\n');
  }
  return path;
}

Descriptor locate(const std::string& path) { return Root::ours()->locate(path); }

// Merely opening a FIFO or a device can have effects.
Descriptor open_if_regular(const Descriptor& located) {
  struct stat status {};
  if (fstat(located.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return Descriptor(open(path_through(located).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

bool is_on_overlay(const Descriptor& file) {
  constexpr long kOverlayMagic = 0x794c'7630;
  struct statfs system {};
  return fstatfs(file.get(), &system) == 0 && system.f_type == kOverlayMagic;
}

/// The number that the maps give the file, found by mapping it; or 0.
std::uint64_t inode_when_mapped(const Descriptor& file) {
  void* page = mmap(nullptr, 1, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (page == MAP_FAILED) return 0;
  const std::vector<MapsLine> maps = read_maps({getpid(), getpid()});
  munmap(page, 1);
  const MapsLine* line = line_holding(maps, reinterpret_cast<std::uint64_t>(page));
  return line != nullptr ? line->inode : 0;
}

}  // namespace

MappingSearch::MappingSearch(const FileView& view, const MapsLine& line)
    : view_(view), line_(line), path_(unescaped(without_deleted(line.path))), root_(view.root()) {}

const MappingSearch::Live* MappingSearch::live() {
  if (!std::exchange(has_looked_, true)) {
    const std::optional<Task> task = live_thread(view_.pid());
    const std::vector<MapsLine> maps = task ? read_maps(*task) : std::vector<MapsLine>();
    const MapsLine* now = line_holding(maps, line_.begin);
    if (!task || now == nullptr || now->begin - now->offset != line_.begin - line_.offset) {
      return nullptr;
    }
    // On overlayfs, a perf event may have the inode of a layer's file, and the maps the overlay's.
    // Otherwise another inode is another file, loaded where the first one was.
    const bool is_same = now->inode == line_.inode || (unescaped(now->path).ends_with(path_) &&
                                                       is_on_overlay(root_->locate(path_)));
    if (is_same) live_ = Live{*task, *now, LoadedFile::find(*task, maps, *now)};
  }
  return live_ ? &*live_ : nullptr;
}

const LoadedFile* MappingSearch::in_memory() {
  const Live* now = live();
  return now != nullptr && now->file ? &*now->file : nullptr;
}

// Devices are not compared, since on btrfs and overlayfs `stat` gives others than the maps do.
Descriptor MappingSearch::open_if_mapped(const Descriptor& located) {
  Descriptor file = open_if_regular(located);
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return {};
  if (status.st_ino == line_.inode) return file;
  if (!is_on_overlay(file)) return {};
  // With `xino`, the top bits hold the layer's number.
  constexpr std::uint64_t kBelowLayer = (std::uint64_t{1} << 48) - 1;
  if ((status.st_ino & kBelowLayer) == line_.inode) return file;
  const std::uint64_t inode = inode_when_mapped(file);
  const Live* now = inode == line_.inode ? nullptr : live();
  const bool is_mapped = inode == line_.inode || (now != nullptr && inode == now->line.inode);
  return is_mapped ? std::move(file) : Descriptor();
}

Descriptor MappingSearch::open_in(const std::shared_ptr<const Root>& root) {
  for (const Descriptor& located : root->locate_mapped(path_)) {
    Descriptor file = open_if_mapped(located);
    if (!file) continue;
    // Two file systems may give one number to different files.
    const LoadedFile* loaded = root == view_.root() ? nullptr : in_memory();
    if (loaded != nullptr && loaded->differs_from(file)) continue;
    root_ = root;
    return file;
  }
  return {};
}

Descriptor MappingSearch::by_path() {
  if (line_.path.ends_with(kDeleted) || !path_.starts_with('/')) return {};
  if (Descriptor file = open_in(view_.root())) return file;
  // The process may have changed its root, before or after it mapped the file.
  std::vector tried = {view_.root()};
  for (const auto& root : {Root::of(view_.pid()), view_.earlier_root(), Root::ours()}) {
    if (!root || std::ranges::count(tried, root) != 0) continue;
    if (Descriptor file = open_in(root)) return file;
    tried.push_back(root);
  }
  return {};
}

Descriptor MappingSearch::by_process() {
  const Live* now = live();
  if (now == nullptr) return {};
  // Only a process's folder has `map_files`, but any thread's number leads to such a folder.
  const std::filesystem::path folder =
      "/proc" / std::filesystem::path(task_folder(now->task)).filename();
  std::error_code gone;
  if (std::filesystem::read_symlink(folder / "exe", gone) == unescaped(now->line.path)) {
    if (Descriptor file = open_if_mapped(locate(folder / "exe"))) return file;
  }
  // This needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE.
  return open_if_regular(
      locate(folder / fmt::format("map_files/{:x}-{:x}", now->line.begin, now->line.end)));
}

Descriptor MappingSearch::same_build(const std::string& build_id) const {
  for (const Descriptor& located : root_->locate_mapped(path_)) {
    Descriptor file = open_if_regular(located);
    if (!build_id.empty() && build_id_of(file) == build_id) return file;
  }
  return {};
}

std::string build_id_of(const Descriptor& file) {
  try {
    return symbolizer::ElfFile::borrow(file.get(), "").build_id();
  } catch (const symbolizer::UnusableFile&) {
    return "";
  }
}

}  // namespace callsift
