#include "profiler/recorder/output_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/utsname.h>

#include <cstdlib>

namespace callsift {
namespace fs = std::filesystem;
namespace {

constexpr const char* kRecording = ".callsift";
constexpr const char* kCallgrind = ".callgrind";

bool is_folder(const std::string& stem) { return stem.empty() || stem.ends_with('/'); }

std::optional<unsigned> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return std::nullopt;
  return static_cast<unsigned>(std::strtoul(text, nullptr, 10));
}

std::optional<unsigned> one_of_several(const char* rank_variable, const char* size_variable) {
  const std::optional<unsigned> rank = number_in(rank_variable);
  return rank == 0U && number_in(size_variable).value_or(1) <= 1 ? std::nullopt : rank;
}

bool names_rank(std::string_view stem) {
  for (auto at = stem.find('%'); at != std::string_view::npos; at = stem.find('%', at + 2)) {
    if (stem.substr(at, 2) == "%r") return true;
  }
  return false;
}

std::string pattern_of(std::string stem) {
  const fs::path path = stem;
  if (path.filename() == "." || path.filename() == "..") return stem + '/';
  if (path.extension() == kRecording || path.extension() == kCallgrind) {
    stem.resize(stem.rfind('.'));
  }
  const bool tells_ranks_apart = is_folder(stem) || names_rank(stem);
  return cluster_rank() && !tells_ranks_apart ? stem + ".%r" : stem;
}

std::string expand(std::string_view pattern, pid_t pid) {
  utsname host{};
  uname(&host);
  std::string stem;
  while (!pattern.empty()) {
    const std::string_view code = pattern.substr(0, 2);
    std::size_t used = 2;
    if (code == "%r") {
      stem += std::to_string(cluster_rank().value_or(0));
    } else if (code == "%a") {
      stem += std::to_string(number_in("SLURM_ARRAY_TASK_ID").value_or(0));
    } else if (code == "%h") {
      stem += host.nodename;
    } else if (code == "%p") {
      stem += std::to_string(pid);
    } else {
      stem += code.front();
      used = code == "%%" ? 2 : 1;
    }
    pattern.remove_prefix(used);
  }
  return stem;
}

fs::path likely_name(const std::string& pattern, const char* extension) {
  return expand(is_folder(pattern) ? pattern + "PROGRAM.%p" : pattern, getpid()) + extension;
}

// Atomic even between hosts that share the folder.
bool claim(const fs::path& name) {
  const Descriptor made(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!made && errno != EEXIST) throw_errno(fmt::format("cannot write '{}'", name.string()));
  return static_cast<bool>(made);
}

}  // namespace

std::optional<unsigned> cluster_rank() {
  // Inside an allocation, Slurm's number is that of mpirun's helper on this host. So it comes last.
  if (std::getenv("OMPI_COMM_WORLD_RANK") != nullptr) {
    return one_of_several("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
  }
  // A lone PMI rank settles nothing: the tasks of a step inherit it from an interactive shell.
  if (const auto rank = one_of_several("PMI_RANK", "PMI_SIZE")) return rank;
  if (const auto rank = number_in("PMI_ID")) return rank;  // `mpiexec -pmi-port` gives no size
  // A batch script is "rank 0" of no step at all.
  return one_of_several("SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
}

OutputFiles::OutputFiles(const std::string& stem, bool exports)
    : stem_(pattern_of(stem)), file_(likely_name(stem_, kRecording)) {
  flock(file_.descriptor(), LOCK_EX | LOCK_NB);  // tells `symbolize` that it is still growing
  if (exports) const StagedFile trial(likely_name(stem_, kCallgrind));
}

void OutputFiles::publish(const std::string& program, pid_t pid) {
  const std::string stem = expand(stem_, pid);
  if (is_folder(stem_)) {
    const std::string name = program.substr(0, 200);
    for (unsigned attempt = 1; attempt == 1 || fs::exists(callgrind_) || !claim(recording_);
         ++attempt) {
      const std::string number =
          fmt::format(fmt::runtime(attempt == 1 ? "{}" : "{}-{}"), pid, attempt);
      recording_ = fmt::format("{}{}.{}{}", stem, name, number, kRecording);
      callgrind_ = fmt::format("{}callgrind.out.{}.{}", stem, number, name);
    }
  } else {
    recording_ = stem + kRecording;
    callgrind_ = stem + kCallgrind;
  }
  file_.publish(recording_);
  // The earlier run's export must not pass for this one's.
  if (fs::is_regular_file(fs::symlink_status(callgrind_))) ::unlink(callgrind_.c_str());
}

}  // namespace callsift
