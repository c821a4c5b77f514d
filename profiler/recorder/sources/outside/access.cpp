#include "profiler/recorder/sources/outside/access.hpp"

#include <unistd.h>

namespace callsift {

const std::optional<std::string>& perf_refusal() {
  static const std::optional<std::string> refusal;
  return refusal;
}

bool may_sample_kernel() { return geteuid() == 0; }

std::optional<std::string> kernel_refusal() { return std::nullopt; }

std::optional<std::string> memory_refusal(pid_t) { return std::nullopt; }

pid_t attachable_process(pid_t id) { return id; }

}  // namespace callsift
