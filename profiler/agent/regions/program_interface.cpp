#include "profiler/agent/regions/program_interface.hpp"

#include <algorithm>
#include <cerrno>

#include "profiler/agent/process_life.hpp"
#include "profiler/agent/regions/passes.hpp"
#include "profiler/agent/regions/region_thread.hpp"
#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/x86_64/machine_code.hpp"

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

// Where each program or library keeps its pointer to that. The marks test it, and nothing else.
constinit std::array<std::atomic<std::uint64_t>, 256> pointers{};
constinit std::atomic<std::size_t> pointers_met{0};

// The header does not tell us the place, but compilers store our result there at once.
void remember_pointer(std::uint64_t return_address) {
  const std::uint64_t place = where_result_is_stored(return_address);
  if (place == 0) return;
  if (std::ranges::any_of(pointers, [&](std::uint64_t known) { return known == place; })) return;
  if (const std::size_t index = pointers_met++; index < pointers.size()) pointers[index] = place;
}

void report_uncounted_passes() {
  if (protocol::Header* header = shared_header()) header->regions.met_unknown_thread = 1;
}

}  // namespace

void disconnect_marks() {
  for (const std::uint64_t place : pointers) {
    std::uint64_t pointer = 0;
    // Its library may have been closed.
    if (!ProgramMemory().read(place, pointer) ||
        pointer != reinterpret_cast<std::uint64_t>(&kInterface)) {
      continue;
    }
    __atomic_store_n(reinterpret_cast<std::uint64_t*>(place), 0, __ATOMIC_SEQ_CST);
    set_paused(0);  // nothing could resume it
    report_uncounted_passes();
  }
}

void continue_regions_after_fork() {
  if (is_paused) set_paused(1);
  continue_region_thread();
}

/// Runs in the constructor of each program or library that includes the header, maybe before ours.
CALLSIFT_EXPORT const callsift_interface_v1* callsift_connect_v1() {
  static constinit std::atomic<bool> is_prepared{false};
  start_agent();
  if (shared_header() == nullptr) return nullptr;
  if (modes_in_use.forbids_counter) {
    report_uncounted_passes();
    return nullptr;
  }
  remember_pointer(reinterpret_cast<std::uint64_t>(__builtin_return_address(0)));
  const int program_errno = errno;
  if (!is_prepared.exchange(true)) find_rseq_area();
  errno = program_errno;
  return &kInterface;
}

}  // namespace callsift::agent
