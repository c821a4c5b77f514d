#include "profiler/recorder/process/title_watch.hpp"

#include <cstring>

#include "model/text/printable.hpp"

namespace callsift {

Title read_title(pid_t pid) {
  constexpr std::size_t kLongestWord = 240;
  std::string word = read_task_file({pid, pid}, "cmdline");
  word.resize(strnlen(word.c_str(), kLongestWord));
  return {std::move(word), thread_name({pid, pid})};
}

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

void TitleWatch::saw(const Title& seen) {
  if (seen.first_word.empty()) return;
  std::string title = title_of(seen.first_word, seen.kernels_name);
  if (title == title_) return;
  title_ = std::move(title);
  journal_.writer().add_title(space_.id(), title_);
}

bool TitleWatch::is_due(std::uint64_t now_ns) {
  constexpr std::uint64_t kLongestIntervalNs = 4'000'000'000;
  if (now_ns < due_ns_) return false;
  interval_ns_ = std::min(2 * interval_ns_, kLongestIntervalNs);
  due_ns_ = now_ns + interval_ns_;
  return true;
}

}  // namespace callsift
