#include "profiler/recorder/process/title_watch.hpp"

#include <cstring>

#include "model/text/printable.hpp"
#include "profiler/os/proc_files.hpp"

namespace callsift {
namespace {

template <std::size_t kSize>
std::string text_in(const std::array<char, kSize>& field) {
  return {field.data(), strnlen(field.data(), kSize)};
}

}  // namespace

std::string TitleWatch::title_of(std::string first_word, const std::string& kernels_name) const {
  const Process& process = space_.process();
  first_word.erase(first_word.find_last_not_of(' ') + 1);
  // `dirname` and `strtok` cut a word short, and a loader that is run by hand hides itself.
  const bool is_as_it_was =
      process.command.empty() || process.command.front().starts_with(first_word) ||
      base_name(first_word) == process.name || base_name(first_word).starts_with("ld-linux");
  if (!is_as_it_was) return first_word;
  if (kernels_name.empty()) return title_;
  constexpr std::size_t kKeptByKernel = 15;
  return kernels_name == process.name.substr(0, kKeptByKernel) ? process.name : kernels_name;
}

void TitleWatch::look() {
  std::string first_word = text_in(header_.last_title.first_word);
  std::string kernels_name = text_in(header_.last_title.kernels_name);
  if (first_word.empty()) {
    const auto pid = static_cast<pid_t>(space_.process().pid);
    first_word = read_task_file({pid, pid}, "cmdline");
    first_word.resize(strnlen(first_word.c_str(), header_.last_title.first_word.size()));
    kernels_name = thread_name({pid, pid});
    // It has ended, or what we have read is the next program's.
    if (first_word.empty() || header_.exec.tid != 0) return;
  }
  std::string title = title_of(std::move(first_word), kernels_name);
  if (title == title_) return;
  title_ = std::move(title);
  journal_.writer().add_title(space_.id(), title_);
}

void TitleWatch::checkpoint(std::uint64_t now_ns) {
  constexpr std::uint64_t kLongestIntervalNs = 4'000'000'000;
  if (now_ns < due_ns_) return;
  interval_ns_ = std::min(2 * interval_ns_, kLongestIntervalNs);
  due_ns_ = now_ns + interval_ns_;
  look();
}

}  // namespace callsift
