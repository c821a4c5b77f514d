#include "profiler/recorder/process/jit/perf_map.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <optional>
#include <utility>

#include "model/excess.hpp"
#include "model/notes/make_note.hpp"
#include "profiler/os/descriptor_budget.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/sink/journal.hpp"

namespace callsift {
namespace {

constexpr std::string_view kBlanks = " \t\r";
// No function is this long, and a line that says so would claim all the others' code.
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 28;
constexpr std::uint64_t kHighestAddress = std::uint64_t{1} << 56;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::optional<std::uint64_t> take_number(std::string_view& text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, 16);
  if (error != std::errc() || end == text.end() || kBlanks.find(*end) == kBlanks.npos) return {};
  text = trimmed({end, text.end()});
  return number;
}

std::optional<PerfMapLine> parse_line(std::string_view text) {
  const std::optional<std::uint64_t> address = take_number(text);
  const std::optional<std::uint64_t> size = take_number(text);
  if (!address || !size || *address > kHighestAddress || *size > kLargestSize ||
      text.find('\0') != text.npos) {
    return std::nullopt;
  }
  return PerfMapLine{*address, *size, std::string(text)};
}

constexpr off_t kLargestFile = off_t{1} << 30;

std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

bool is_same_file(const std::string& one, const char* other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other, &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

PerfMap::PerfMap(std::string_view text, std::size_t start) {
  std::size_t number = std::ranges::count(text.substr(0, start), '\n');
  for (std::size_t end = 0; start < text.size(); start = end + 1) {
    ++number;
    end = std::min(text.find('\n', start), text.size());
    const std::string_view content = trimmed(text.substr(start, end - start));
    if (content.empty()) continue;
    if (std::optional<PerfMapLine> line = end < text.size() ? parse_line(content) : std::nullopt) {
      line->offset = start;
      lines_.push_back(std::move(*line));
    } else if (bad_lines_++ == 0) {
      first_bad_line_ = number;
    }
  }
  std::ranges::stable_sort(lines_, {}, &PerfMapLine::address);
  for (const PerfMapLine& line : lines_) {
    reach_.push_back(std::max(line.address + line.size, reach_.empty() ? 0 : reach_.back()));
  }
}

// A map has no times. But where it grows as code is made, its size dates each line.
const PerfMapLine* PerfMap::find(const CodeSighting& sighting) const {
  std::vector<const PerfMapLine*> covering;
  const auto after = std::ranges::upper_bound(lines_, sighting.address, {}, &PerfMapLine::address);
  for (auto index = after - lines_.begin(); index-- > 0 && reach_[index] > sighting.address;) {
    const PerfMapLine& line = lines_[index];
    if (sighting.address - line.address < line.size) covering.push_back(&line);
  }
  std::ranges::sort(covering, {}, &PerfMapLine::offset);
  const auto written_from = [&](std::uint64_t size) {
    return std::ranges::lower_bound(covering, size, {}, &PerfMapLine::offset);
  };
  auto first = written_from(sighting.first_file_size);
  auto end = covering.end();
  if (first != covering.begin()) {
    --first;
    end = written_from(std::max(sighting.first_file_size, sighting.last_file_size));
  }
  // Unless a later line accounts for the new code, this one may describe that.
  if (first == end || (sighting.was_replaced && end == covering.end())) return nullptr;
  const auto agrees = [&](const PerfMapLine* line) { return line->name == (*first)->name; };
  return std::all_of(first, end, agrees) ? *first : nullptr;
}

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

void PerfMapFile::trust_earlier_lines() {
  constexpr std::uint64_t kSecondNs = 1'000'000'000;
  const std::optional<TaskState> state = read_state({pid_, pid_});
  struct stat file {};
  if (!state || stat(place().c_str(), &file) != 0) return;
  const std::uint64_t age_ns = excess(read_clock(CLOCK_BOOTTIME), state->born_ns);
  if (std::cmp_less(file.st_mtime + 1, (read_clock(CLOCK_REALTIME) - age_ns) / kSecondNs)) return;
  stale_size_ = 0;
  stale_hash_ = hash_of("");
  stale_was_refused_ = false;
}

void PerfMapFile::trust_lines_since(std::uint64_t start_ns) {
  struct stat file {};
  if (stale_size_ == 0 || stat(place().c_str(), &file) != 0) return;
  const std::int64_t written_ns = file.st_mtim.tv_sec * 1'000'000'000 + file.st_mtim.tv_nsec;
  const std::uint64_t age_ns = excess(monotonic_ns(), start_ns);
  if (std::cmp_greater(written_ns, read_clock(CLOCK_REALTIME) - age_ns)) trust_earlier_lines();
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
