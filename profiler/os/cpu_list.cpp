#include "profiler/os/cpu_list.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <sstream>
#include <stdexcept>

#include "profiler/os/descriptor.hpp"
#include "profiler/os/kernel_files.hpp"

namespace callsift {
namespace {

std::optional<unsigned> whole_number(std::string_view text) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

void require_allowed(unsigned cpu, const CpuList& allowed) {
  if (std::ranges::binary_search(allowed, cpu)) return;
  const bool exists = cpu < ::sysconf(_SC_NPROCESSORS_CONF);
  throw std::runtime_error(
      fmt::format("--cpu: CPU {} {}. Choose from {}.", cpu,
                  exists ? "is offline, or outside this process's affinity" : "does not exist",
                  cpu_list_text(allowed)));
}

}  // namespace

CpuList allowed_cpus() {
  cpu_set_t set;
  if (::sched_getaffinity(0, sizeof set, &set) != 0) throw_errno("cannot list the CPUs");
  CpuList cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

CpuList online_cpus() {
  CpuList cpus;
  std::istringstream statistics(kernel_file("/proc/stat"));
  for (std::string word; statistics >> word;) {
    const auto cpu = word.starts_with("cpu") ? whole_number(word.substr(3)) : std::nullopt;
    if (cpu) cpus.push_back(*cpu);
  }
  // A container may be shown only its own, under other numbers.
  CpuList both;
  std::ranges::set_union(cpus, allowed_cpus(), std::back_inserter(both));
  return both;
}

CpuList parse_cpu_list(std::string_view text) {
  const CpuList allowed = allowed_cpus();
  std::set<unsigned> cpus;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::string_view range = text.substr(begin, text.find(',', begin) - begin);
    begin += range.size() + 1;
    const std::size_t dash = range.find('-');
    const std::optional<unsigned> first = whole_number(range.substr(0, dash));
    const std::optional<unsigned> last =
        dash == std::string_view::npos ? first : whole_number(range.substr(dash + 1));
    if (!first || !last || *first > *last) {
      throw std::runtime_error(
          fmt::format("--cpu takes a list such as 1 or 0,2-3, not '{}'.", text));
    }
    for (unsigned cpu = *first; cpu <= *last; ++cpu) {
      require_allowed(cpu, allowed);
      cpus.insert(cpu);
    }
  }
  return {cpus.begin(), cpus.end()};
}

std::string cpu_list_text(const CpuList& cpus) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cpus[first])
                                   : fmt::format("{}-{}", cpus[first], cpus[last]));
  }
  return fmt::to_string(fmt::join(ranges, ","));
}

std::optional<cpu_set_t> affinity_of(const CpuList& cpus) {
  if (cpus.empty()) return std::nullopt;
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const unsigned cpu : cpus) CPU_SET(cpu, &set);
  return set;
}

}  // namespace callsift
