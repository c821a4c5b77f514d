#include "profiler/runs/run_streams.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

namespace callsift {
namespace {

constexpr off_t kKeptErrorBytes = 1 << 20;
constexpr off_t kMostLateErrorBytes = 64 << 20;
// Headers before glibc 2.27 lack F_ADD_SEALS and F_SEAL_GROW.
constexpr int kAddSeals = 1033;
constexpr int kSealGrowth = 4;

/// Where one of our own standard streams is closed, a new file takes its number.
Descriptor above_standard_streams(Descriptor file) {
  if (!file || file.get() > STDERR_FILENO) return file;
  return Descriptor(::fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

/// grep, tar and cmp recognise /dev/null, and skip their work. /dev/zero discards as cheaply, and
/// unlike a pipe needs no reader, which would compete with the program and hold it up.
Descriptor open_sink() {
  Descriptor sink(::open("/dev/zero", O_WRONLY | O_CLOEXEC));
  return sink ? std::move(sink) : Descriptor(::open("/dev/null", O_WRONLY | O_CLOEXEC));
}

/// Not by `lseek`: the program shares the offset.
off_t size_of(const Descriptor& file) {
  struct stat status {};
  ::fstat(file.get(), &status);
  return status.st_size;
}

}  // namespace

RunStreams::RunStreams(const std::string& input_path)
    : input_(above_standard_streams(Descriptor(::open(input_path.c_str(), O_RDONLY | O_CLOEXEC)))) {
  if (!input_) throw_errno(fmt::format("cannot read '{}'", input_path));
  output_ = above_standard_streams(open_sink());
  errors_ = above_standard_streams(make_memory_file("stderr"));
  // A script's `>/dev/stderr` empties the file, and what follows must still come last.
  if (!output_ || !errors_ || ::fcntl(errors_.get(), F_SETFL, O_APPEND) != 0) {
    throw_errno("cannot prepare a run");
  }
}

RunStreams::~RunStreams() {
  const off_t most = size_of(errors_) + kMostLateErrorBytes;
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < static_cast<rlim_t>(most)) return;
  ::fcntl(errors_.get(), F_SETFL, 0);
  if (::ftruncate(errors_.get(), most) == 0) ::fcntl(errors_.get(), kAddSeals, kSealGrowth);
}

void RunStreams::make_standard() const {
  ::dup2(input_.get(), STDIN_FILENO);
  ::dup2(output_.get(), STDOUT_FILENO);
  ::dup2(errors_.get(), STDERR_FILENO);
}

bool RunStreams::drop_old_errors() {
  const off_t old = size_of(errors_) - kKeptErrorBytes;
  if (old <= 0 || old == std::exchange(dropped_bytes_, old)) return false;
  ::fallocate(errors_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, old);
  return true;
}

std::string RunStreams::last_error_line() const {
  std::string text(400, '\0');
  const off_t start = std::max<off_t>(0, size_of(errors_) - std::ssize(text));
  text.resize(std::max<ssize_t>(0, ::pread(errors_.get(), text.data(), text.size(), start)));
  text.erase(text.find_last_not_of(" \r\n") + 1);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace callsift
