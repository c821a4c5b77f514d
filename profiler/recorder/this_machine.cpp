#include "profiler/recorder/this_machine.hpp"

#include <cpuid.h>
#include <sys/utsname.h>

#include <array>
#include <boost/algorithm/string/trim.hpp>

namespace callsift {
namespace {

std::string processor_name() {
  constexpr unsigned kFirstLeaf = 0x8000'0002;
  std::array<unsigned, 13> words{};  // three leaves of text, and a null
  for (unsigned leaf = 0; leaf < 3; ++leaf) {
    unsigned* at = &words.at(4 * leaf);
    __get_cpuid(kFirstLeaf + leaf, at, at + 1, at + 2, at + 3);
  }
  return boost::trim_copy(std::string(reinterpret_cast<const char*>(words.data())));
}

}  // namespace

Machine this_machine(const std::optional<cpu_set_t>& affinity) {
  utsname system{};
  uname(&system);
  cpu_set_t cpus = affinity.value_or(cpu_set_t{});
  if (!affinity) sched_getaffinity(0, sizeof cpus, &cpus);
  return {system.nodename, processor_name(), system.release,
          static_cast<std::uint32_t>(CPU_COUNT(&cpus))};
}

}  // namespace callsift
