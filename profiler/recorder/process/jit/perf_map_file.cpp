#include "profiler/recorder/process/jit/perf_map_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <functional>

#include "profiler/os/descriptor_budget.hpp"
#include "profiler/os/proc_numbers.hpp"

namespace callsift {
namespace {

constexpr off_t kLargestFile = off_t{1} << 30;

std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

bool is_same_file(const std::string& one, const char* other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other, &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

PerfMapFile::PerfMapFile(pid_t pid, pid_t own_pid)
    : pid_(pid),
      name_(fmt::format("perf-{}.map", own_pid)),
      folder_(process_folder(pid) + "/root/tmp") {
  if (is_same_file(folder_, "/tmp")) folder_ = "/tmp";
  if (struct stat process{}; stat(process_folder(pid_).c_str(), &process) == 0) {
    owners_.push_back(process.st_uid);
  }
  std::string stale;
  stale_was_refused_ = read_text(stale).has_value();
  stale_size_ = stale.size();
  stale_hash_ = hash_of(stale);
}

void PerfMapFile::keep_folder() {
  kept_folder_ = kept_if_spare(Descriptor(open(folder_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
                               Worth::watches_process);
  // A server may have given up its privileges since it began.
  if (struct stat process{}; stat(process_folder(pid_).c_str(), &process) == 0) {
    owners_.push_back(process.st_uid);
  }
}

std::string PerfMapFile::place() const {
  return kept_folder_ ? fmt::format("/proc/self/fd/{}/{}", kept_folder_.get(), name_)
                      : fmt::format("{}/{}", folder_, name_);
}

std::uint64_t PerfMapFile::size() const {
  struct stat status {};
  return lstat(place().c_str(), &status) == 0 ? status.st_size : 0;
}

std::optional<Note> PerfMapFile::read_text(std::string& text) const {
  // O_PATH, since merely opening a FIFO or a device can have effects.
  const Descriptor found(open(place().c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (!found || fstat(found.get(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode)) return make_note("not_plain_file");
  if (std::ranges::count(owners_, status.st_uid) == 0) return make_note("foreign_file");
  if ((status.st_mode & S_IWOTH) != 0) return make_note("world_writable_file");
  if (status.st_size > kLargestFile) return make_note("huge_file");
  const Descriptor file(
      open(fmt::format("/proc/self/fd/{}", found.get()).c_str(), O_RDONLY | O_CLOEXEC));
  text.resize(status.st_size);
  const ssize_t size = file ? ::read(file.get(), text.data(), text.size()) : -1;
  text.resize(std::max<ssize_t>(size, 0));
  return note_if(size < 0, "unreadable_file", "", std::generic_category().message(errno));
}

PerfMapFile::Reading PerfMapFile::read() const {
  std::string text;
  std::optional<Note> refusal = read_text(text);
  // Then we cannot tell which part of it is stale.
  if (!refusal && stale_was_refused_) refusal = make_note("earlier_file");
  if (refusal) return {.refusal = std::move(refusal)};
  // Most runtimes empty the file first, but Python appends to it.
  const bool keeps_stale = hash_of(std::string_view(text).substr(0, stale_size_)) == stale_hash_;
  if (keeps_stale && stale_size_ > 0 && text.size() == stale_size_) {
    return {.refusal = make_note("stale_file")};
  }
  return {PerfMap(text, keeps_stale ? stale_size_ : 0)};
}

}  // namespace callsift
