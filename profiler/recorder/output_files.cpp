#include "profiler/recorder/output_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/utsname.h>

#include <cstdlib>
#include <fstream>

#include "formats/callgrind/writer.hpp"
#include "formats/recording/chunks.hpp"
#include "model/scripts.hpp"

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

fs::path working_folder() {
  std::error_code removed;
  return fs::current_path(removed);
}

bool is_recording(const fs::path& path) {
  const std::string header = encode_recording_header();
  std::string start(header.size(), '\0');
  if (std::error_code missing; !fs::is_regular_file(path, missing)) return false;
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == header;
}

// Another run may have taken the name, and its profile is worth as much as ours.
fs::path free_name(const fs::path& wanted) {
  fs::path name = wanted;
  for (unsigned number = 2; is_recording(name); ++number) {
    name.replace_filename(fmt::format("{}-{}{}", wanted.stem().string(), number, kRecording));
  }
  return name;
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

std::optional<fs::path> earlier_recording(const std::string& stem) {
  const fs::path name = likely_name(pattern_of(stem), kRecording);
  return is_recording(name) ? std::optional(name) : std::nullopt;
}

OutputFiles::OutputFiles(const std::string& stem, bool exports)
    : working_folder_(working_folder()),
      stem_(pattern_of(stem)),
      file_(likely_name(stem_, kRecording)) {
  flock(file_.descriptor(), LOCK_EX | LOCK_NB);  // tells `symbolize` that it is still growing
  if (exports) const StagedFile trial(likely_name(stem_, kCallgrind));
}

void OutputFiles::publish(const std::string& program, pid_t pid) {
  const std::string stem = expand(stem_, pid);
  // A program that the agent could not enter may already have cleaned the folder out.
  const bool is_staged = file_.is_staged();
  if (is_folder(stem_)) {
    const std::string name = program.substr(0, 200);
    for (unsigned attempt = 1;
         attempt == 1 || (is_staged && (fs::exists(callgrind_) || !claim(recording_))); ++attempt) {
      const std::string number =
          fmt::format(fmt::runtime(attempt == 1 ? "{}" : "{}-{}"), pid, attempt);
      recording_ = fmt::format("{}{}.{}{}", stem, name, number, kRecording);
      callgrind_ = fmt::format("{}callgrind.out.{}.{}", stem, number, name);
    }
  } else {
    recording_ = stem + kRecording;
    callgrind_ = stem + kCallgrind;
  }
  if (is_staged) file_.publish(recording_);
  // The earlier run's export must not pass for this one's.
  if (fs::is_regular_file(fs::symlink_status(callgrind_))) ::unlink(callgrind_.c_str());
}

void OutputFiles::copy_to(const fs::path& target) const {
  fs::create_directories(target.parent_path());
  StagedFile copy(target);
  fs::copy_file(file_.handle(), copy.handle(), fs::copy_options::overwrite_existing);
  copy.publish(target);
}

void OutputFiles::write_export(const Profile& named) const {
  write_file(callgrind_, [&](std::ostream& out) {
    if (!has_interpreter(named)) return write_callgrind(named, out);
    write_callgrind(fold_interpreters(named), out);
  });
}

void OutputFiles::require_intact() const {
  if (!is_recording(file_.handle())) {
    throw std::runtime_error(fmt::format(
        "'{}' was overwritten during the run, so the recording is lost. Choose another place with "
        "-o.",
        recording_.string()));
  }
}

std::optional<std::string> OutputFiles::restore() {
  if (file_.is_at(recording_)) return std::nullopt;
  const fs::path wanted = working_folder_ / recording_;
  std::error_code error;
  for (const fs::path& folder :
       {wanted.parent_path(), working_folder_, fs::temp_directory_path(error)}) {
    const fs::path target = free_name(folder / wanted.filename());
    try {
      copy_to(target);
    } catch (const std::runtime_error&) {
      continue;
    }
    if (fs::equivalent(target, recording_, error)) return std::nullopt;
    const fs::path former = std::exchange(recording_, target);
    callgrind_ = target == wanted ? working_folder_ / callgrind_
                                  : fs::path(target).replace_extension(kCallgrind);
    return fmt::format("'{}' was removed or replaced during the run. The recording is in '{}'.",
                       former.string(), target.string());
  }
  throw std::runtime_error(fmt::format(
      "'{}' was removed during the run, and no copy could be written. Choose another place with "
      "-o.",
      recording_.string()));
}

}  // namespace callsift
