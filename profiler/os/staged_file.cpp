#include "profiler/os/staged_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

namespace callsift {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void throw_unwritable(const fs::path& target, int error) {
  throw std::runtime_error(fmt::format("cannot write '{}': {}. Choose another place with -o.",
                                       target.string(), std::generic_category().message(error)));
}

void write_through(const fs::path& path, const fs::path& target,
                   const std::function<void(std::ostream&)>& write) {
  std::ofstream out(path, std::ios::binary | std::ios::app);
  if (out) write(out);
  out.close();
  if (!out) throw_unwritable(target, errno);
}

}  // namespace

StagedFile::StagedFile(const fs::path& target) {
  // A rename would replace a file that its owner made read-only, so ask first.
  if (::access(target.c_str(), W_OK) != 0 && errno != ENOENT) throw_unwritable(target, errno);
  if (fs::is_directory(target)) throw_unwritable(target, EISDIR);
  // Hidden, and unlike the target: KCachegrind loads every file whose name starts with the given.
  std::string name = fs::absolute(target).replace_filename(".callsift-XXXXXX");
  file_ = Descriptor(::mkostemp(name.data(), O_CLOEXEC));
  if (!file_) throw_unwritable(target, errno);
  temporary_ = name;
}

StagedFile::~StagedFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

fs::path StagedFile::handle() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

bool StagedFile::is_at(const fs::path& path) const {
  std::error_code missing;
  return fs::equivalent(handle(), path, missing);
}

void StagedFile::publish(const fs::path& target) {
  if (::rename(temporary_.c_str(), target.c_str()) != 0) throw_unwritable(target, errno);
  temporary_.clear();
}

void write_file(const fs::path& target, const std::function<void(std::ostream&)>& write) {
  std::error_code missing;
  if (fs::is_other(target, missing) || target == "/dev/stdout") {
    write_through(target, target, write);
    return;
  }
  const fs::path file = fs::is_symlink(target, missing) ? fs::weakly_canonical(target) : target;
  StagedFile staged(file);
  write_through(staged.handle(), target, write);
  staged.publish(file);
}

}  // namespace callsift
