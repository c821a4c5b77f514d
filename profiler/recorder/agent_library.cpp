#include "profiler/recorder/agent_library.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>

#include "profiler/protocol/handshake.hpp"

namespace callsift {
namespace fs = std::filesystem;

AgentLibrary::AgentLibrary() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path in_build = folder / "libcallsift.so";
  const fs::path installed = folder / CALLSIFT_BINDIR_TO_LIBDIR / "libcallsift.so";
  name_ = (fs::exists(in_build) ? in_build : installed).lexically_normal();
  file_ = Descriptor(::open(name_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) {
    throw std::runtime_error(fmt::format("cannot read '{}': {}. Install callsift again.", name_,
                                         std::generic_category().message(errno)));
  }
  // The loader splits its list at spaces and colons, and expands dollars. There is no escape.
  if (name_.find_first_of(" :$") != std::string::npos ||
      name_.size() >= sizeof(protocol::Reply::preload)) {
    name_ = fmt::format("/proc/{}/fd/{}", getpid(), file_.get());
  }
}

}  // namespace callsift
