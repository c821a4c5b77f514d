#include "model/cache_lines.hpp"

#include <algorithm>
#include <map>

namespace callsift {

std::vector<LineSamples> lines_of_several_threads(const Profile& profile) {
  std::map<std::pair<ProcessId, std::uint64_t>, std::vector<LineSample>> all;
  for (const DataAccess& access : profile.accesses.samples) {
    const AccessSite& site = profile.accesses.sites[access.site];
    if (site.decoding != Decoding::access) continue;
    const auto add = [&](std::uint64_t address, std::uint64_t size, std::uint64_t weight) {
      const auto offset = static_cast<std::uint8_t>(address % kCacheLineSize);
      all[{profile.threads[access.thread].process, address - offset}].push_back(
          {access.time_ns, weight, access.thread, access.site, offset,
           static_cast<std::uint8_t>(size)});
    };
    const std::uint64_t size = std::min<std::uint64_t>(site.operand.size, kCacheLineSize);
    const std::uint64_t room = kCacheLineSize - access.address % kCacheLineSize;
    if (size <= room) {
      add(access.address, size, access.weight);
    } else {
      add(access.address, room, access.weight / 2);
      add(access.address + room, size - room, access.weight / 2);
    }
  }
  std::vector<LineSamples> lines;
  for (auto& [key, samples] : all) {
    const ThreadId first = samples.front().thread;
    if (samples.size() < kFewestSamplesOnLine ||
        std::ranges::all_of(samples, [&](const LineSample& one) { return one.thread == first; })) {
      continue;
    }
    std::ranges::stable_sort(samples, {}, &LineSample::time_ns);
    lines.push_back({key.first, key.second, std::move(samples)});
  }
  return lines;
}

const Mapping* mapping_of(const Profile& profile, const LineSamples& line) {
  const Mapping* found = nullptr;
  for (const Mapping& mapping : profile.mappings) {
    if (mapping.process != line.process || line.address < mapping.begin ||
        line.address >= mapping.end) {
      continue;
    }
    // One library may have taken the place of another.
    if (!found || mapping.time_ns <= line.samples[line.samples.size() / 2].time_ns)
      found = &mapping;
  }
  return found;
}

}  // namespace callsift
