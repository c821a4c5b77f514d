#include "profiler/agent/sparse_memory.hpp"

#include <fcntl.h>
#include <linux/mman.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/resource_use.hpp"
#include "profiler/agent/unwinder_setup.hpp"

namespace callsift::agent {
namespace {

using protocol::kPageSize;

struct Area {
  std::atomic<std::uint64_t> begin;
  std::atomic<std::uint64_t> end;
};

constinit std::array<Area, 2 * protocol::kMaxSlots> areas{};
constinit std::atomic<std::size_t> area_count{0};
constinit std::atomic<bool> locks_future_mappings{false};

bool is_ours(std::uint64_t begin, const char* line) {
  const auto holds = [&](const Area& area) { return area.begin <= begin && begin < area.end; };
  return std::strstr(line, "/memfd:callsift-") != nullptr || is_in_our_libraries(begin) ||
         std::any_of(areas.begin(), areas.begin() + std::min(area_count.load(), areas.size()),
                     holds);
}

// False if the list cannot be read.
template <class Visit>
bool for_each_mapping(Visit visit) {
  long maps = system_call(SYS_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);  // Linux 3.17
  if (maps < 0) maps = system_call(SYS_open, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (maps < 0) return false;
  std::array<char, 512> text;
  std::array<char, 128> line;
  std::size_t length = 0;
  for (long size = 0; (size = system_call(SYS_read, maps, text.data(), text.size())) > 0;) {
    for (long index = 0; index < size; ++index) {
      if (text[index] != '\n') {
        if (length < line.size() - 1) line[length++] = text[index];
        continue;
      }
      line[length] = '\0';
      length = 0;
      std::uint64_t begin = 0;
      std::uint64_t end = 0;
      std::from_chars(std::from_chars(line.begin(), line.end(), begin, 16).ptr + 1, line.end(), end,
                      16);
      visit(begin, end - begin, is_ours(begin, line.data()));
    }
  }
  system_call(SYS_close, maps);
  return true;
}

// The kernel holds the whole address space against the limit, so do its sum again without ours.
long lock_one_by_one(int flags) {
  const rlim_t limit = soft_limit(RLIMIT_MEMLOCK);
  std::uint64_t total = 0;
  const auto add = [&](std::uint64_t, std::uint64_t size, bool ours) { total += ours ? 0 : size; };
  if (!for_each_mapping(add) || total > limit) return -ENOMEM;
  if ((flags & MCL_FUTURE) != 0) system_call(SYS_mlockall, flags & ~MCL_CURRENT);
  for_each_mapping([&](std::uint64_t begin, std::uint64_t size, bool ours) {
    if (!ours)
      system_call((flags & MCL_ONFAULT) != 0 ? __NR_mlock2 : SYS_mlock, begin, size, MLOCK_ONFAULT);
  });
  return 0;
}

}  // namespace

void* map_sparse_memory(std::size_t size) {
  // A mapping that grows stays unlocked, where a new one would not be.
  const std::size_t first_size = locks_future_mappings ? kPageSize : size;
  void* first = mmap(nullptr, first_size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (first == MAP_FAILED) return nullptr;
  void* mapping = first;
  if (first_size != size) {
    system_call(SYS_munlock, first, first_size);
    mapping = mremap(first, first_size, size, MREMAP_MAYMOVE);
  }
  if (mapping == MAP_FAILED) {
    munmap(first, first_size);
    return nullptr;
  }
  keep_unlocked(mapping, size);
  return mapping;
}

void keep_unlocked(const void* mapping, std::size_t size) {
  if (const std::size_t index = area_count++; index < areas.size()) {
    areas[index].begin = reinterpret_cast<std::uint64_t>(mapping);
    areas[index].end = areas[index].begin + size;
  }
}

long lock_program_memory(int flags) {
  if ((flags & MCL_FUTURE) != 0) locks_future_mappings = true;
  if ((flags & MCL_CURRENT) == 0) return system_call(SYS_mlockall, flags);
  // On fault at first, so that none of our pages comes in before it is unlocked again.
  const long result = system_call(SYS_mlockall, flags | MCL_ONFAULT);
  if (result == -EINVAL && (flags & ~(MCL_CURRENT | MCL_FUTURE)) == 0) {  // before Linux 4.4
    return lock_one_by_one(flags) == 0 ? 0 : system_call(SYS_mlockall, flags);
  }
  if (result != 0) return result == -ENOMEM ? lock_one_by_one(flags) : result;
  const bool is_listed = for_each_mapping([&](std::uint64_t begin, std::uint64_t size, bool ours) {
    if (ours || (flags & MCL_ONFAULT) == 0)
      system_call(ours ? SYS_munlock : SYS_mlock, begin, size);
  });
  if (!is_listed) return system_call(SYS_mlockall, flags);
  return (flags & MCL_FUTURE) != 0 ? system_call(SYS_mlockall, flags & ~MCL_CURRENT) : 0;
}

}  // namespace callsift::agent
