#include "profiler/recorder/sink/files/root.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <map>
#include <optional>
#include <tuple>

#include "profiler/os/descriptor_budget.hpp"
#include "profiler/os/live_thread.hpp"

namespace callsift {
namespace {

/// The mount namespace, and the folder's device and inode.
using Identity = std::tuple<ino_t, dev_t, ino_t>;

std::optional<Identity> identity_at(const std::string& mounts, const std::string& folder) {
  struct stat of_mounts {};
  struct stat of_folder {};
  stat(mounts.c_str(), &of_mounts);  // a sandbox may show no namespaces
  if (stat(folder.c_str(), &of_folder) != 0) return std::nullopt;
  return Identity{of_mounts.st_ino, of_folder.st_dev, of_folder.st_ino};
}

Descriptor locate_at(int folder, const std::string& path, int flags = 0) {
  return Descriptor(openat(folder, path.c_str(), O_PATH | O_CLOEXEC | flags));
}

}  // namespace

const std::shared_ptr<const Root>& Root::ours() {
  static const auto root = std::make_shared<const Root>();
  return root;
}

std::shared_ptr<const Root> Root::of(pid_t pid) {
  static const std::optional<Identity> own = identity_at("/proc/self/ns/mnt", "/");
  thread_local std::map<Identity, std::weak_ptr<const Root>> known;
  thread_local std::uint64_t last_serial = 0;

  std::string process = process_folder(pid);
  std::optional<Identity> identity = identity_at(process + "/ns/mnt", process + "/root");
  if (const std::optional<Task> task = identity ? std::nullopt : live_thread(pid)) {
    process = task_folder(*task);
    identity = identity_at(process + "/ns/mnt", process + "/root");
  }
  if (!identity) return nullptr;
  if (identity == own) return ours();
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  if (const auto found = known.find(*identity); found != known.end()) return found->second.lock();

  const auto root = std::make_shared<Root>();
  root->serial_ = ++last_serial;
  root->folder_ = locate_at(AT_FDCWD, process + "/root");
  if (!root->folder_) return nullptr;
  root->namespace_ = kept_if_spare(
      Descriptor(open((process + "/ns/mnt").c_str(), O_RDONLY | O_CLOEXEC)), Worth::outlives_file);
  std::error_code gone;
  root->prefix_ = std::filesystem::read_symlink(path_through(root->folder_), gone);
  if (root->prefix_ == "/") root->prefix_.clear();
  // The process may have moved since it was first looked at.
  if (identity_at(process + "/ns/mnt", path_through(root->folder_)) == identity) {
    known[*identity] = root;
  }
  return root;
}

// By hand, since `openat2` needs Linux 5.6, and a seccomp filter that knows it.
Descriptor Root::locate(const std::string& path) const {
  if (is_ours()) return locate_at(AT_FDCWD, path);
  constexpr int kMostLinks = 40;  // as in the kernel
  std::vector<Descriptor> trail;
  const auto here = [&] { return trail.empty() ? folder_.get() : trail.back().get(); };
  int links = 0;
  for (std::string rest = path; !rest.empty();) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name == ".." && !trail.empty()) trail.pop_back();
    if (name.empty() || name == "." || name == "..") continue;
    std::array<char, PATH_MAX> target;
    const ssize_t size = readlinkat(here(), name.c_str(), target.data(), target.size());
    if (size > 0) {
      if (++links > kMostLinks) return {};
      if (target.front() == '/') trail.clear();
      rest.insert(0, std::string(target.data(), size) + '/');
    } else if (!trail.emplace_back(locate_at(here(), name, O_NOFOLLOW))) {
      return {};
    }
  }
  return trail.empty() ? locate_at(folder_.get(), ".") : std::move(trail.back());
}

std::vector<Descriptor> Root::locate_mapped(const std::string& path) const {
  std::vector<Descriptor> found;
  found.push_back(locate(path));
  if (!prefix_.empty() && path.starts_with(prefix_ + '/')) {
    found.push_back(locate(path.substr(prefix_.size())));
  } else if (!prefix_.empty()) {
    // It may have been mapped before the chroot.
    std::string top = ".";
    for (auto depth = std::ranges::count(prefix_, '/'); depth > 0; --depth) top += "/..";
    found.push_back(locate_at(folder_.get(), top + path));
  }
  std::erase_if(found, [](const Descriptor& one) { return !one; });
  return found;
}

std::string path_through(const Descriptor& descriptor) {
  return fmt::format("/proc/self/fd/{}", descriptor.get());
}

}  // namespace callsift
