#include "profiler/recorder/sources/installed_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>

#include "profiler/os/proc_files.hpp"

namespace callsift {
namespace fs = std::filesystem;

namespace {

fs::path agent_path() {
  const fs::path folder = fs::path(own_program()).parent_path();
  const fs::path in_build = folder / "libcallsift.so";
  const fs::path installed = folder / CALLSIFT_BINDIR_TO_LIBDIR / "libcallsift.so";
  return (fs::exists(in_build) ? in_build : installed).lexically_normal();
}

std::string find_libunwind() {
  constexpr const char* kName = "libunwind-x86_64.so.8";
  const fs::path shipped = agent_path().parent_path() / "callsift" / kName;
  std::error_code absent;
  return fs::exists(shipped, absent) ? shipped : fs::path(CALLSIFT_LIBUNWIND_FOLDER) / kName;
}

}  // namespace

std::string own_program() {
  std::error_code error;
  const fs::path path = fs::read_symlink("/proc/self/exe", error);
  if (error) {
    throw UnsupportedSystem(
        fs::exists("/proc/version", error)
            ? "/proc is that of a PID namespace that callsift is not in. Mount this one's own."
            : "/proc is not mounted.");
  }
  return path;
}

const std::string& libunwind_path() {
  static const std::string path = find_libunwind();
  return path;
}

int libunwind_file() {
  static const Descriptor file(::open(libunwind_path().c_str(), O_RDONLY | O_CLOEXEC));
  return file.get();
}

AgentLibrary::AgentLibrary() : name_(agent_path()) {
  if (!make_memory_file("trial")) {
    throw UnsupportedSystem(fmt::format("memfd_create, of Linux 3.17, fails ({}).",
                                        std::generic_category().message(errno)));
  }
  file_ = Descriptor(::open(name_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) {
    throw std::runtime_error(fmt::format("cannot read '{}': {}. Install callsift again.", name_,
                                         std::generic_category().message(errno)));
  }
  // The loader splits its list at spaces and colons, and expands dollars. There is no escape.
  if (name_.find_first_of(" :$") != std::string::npos || name_.size() >= kRoomForName) {
    name_ = fmt::format("{}/fd/{}", process_folder(getpid()), file_.get());
  }
}

}  // namespace callsift
