#include "profiler/agent/regions/program_interface.hpp"

#include <cerrno>

#include "profiler/agent/process_life.hpp"
#include "profiler/agent/regions/passes.hpp"
#include "profiler/agent/regions/region_thread.hpp"

namespace callsift::agent {
namespace {

constinit std::atomic<bool> is_paused{false};

void set_paused(int paused) {
  is_paused = paused != 0;
  protocol::Header* header = shared_header();
  if (header == nullptr) return;
  header->regions.is_paused = paused != 0;
  if (paused != 0) header->regions.was_paused = 1;
}

constinit const callsift_interface_v1 kInterface{begin_pass, end_pass, set_paused};

}  // namespace

void continue_regions_after_fork() {
  if (is_paused) set_paused(1);
  continue_region_thread();
}

/// Runs in the constructor of each program or library that includes the header, maybe before ours.
CALLSIFT_EXPORT const callsift_interface_v1* callsift_connect_v1() {
  static constinit std::atomic<bool> is_prepared{false};
  start_agent();
  if (shared_header() == nullptr) return nullptr;
  const int program_errno = errno;
  if (!is_prepared.exchange(true)) find_rseq_area();
  errno = program_errno;
  return &kInterface;
}

}  // namespace callsift::agent
