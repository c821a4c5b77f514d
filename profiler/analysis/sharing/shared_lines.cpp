#include "profiler/analysis/sharing/shared_lines.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>

#include "model/trees/stack_tree.hpp"

namespace callsift {
namespace {

/// A bit for each byte of the line.
template <typename Access>
std::uint64_t bytes_of(const Access& access) {
  return ~std::uint64_t{0} >> (kCacheLineSize - access.size) << access.offset;
}

/// One thread's presence on a line within a period.
struct Stay {
  std::uint64_t first_ns = 0;
  std::uint64_t last_ns = 0;
  bool writes = false;
};

// Threads that merely follow one another meet in a period too, so their samples must interleave.
void keep_shared(const Profile& profile, std::span<const LineSample> period,
                 std::vector<LineSample>& kept) {
  std::map<ThreadId, Stay> stays;
  for (const LineSample& sample : period) {
    Stay& stay = stays.try_emplace(sample.thread, Stay{sample.time_ns}).first->second;
    stay.last_ns = sample.time_ns;
    stay.writes |= profile.accesses.sites[sample.site].operand.writes;
  }
  for (const LineSample& sample : period) {
    const Stay& own = stays[sample.thread];
    const bool is_shared = std::ranges::any_of(stays, [&](const auto& entry) {
      const Stay& other = entry.second;
      return &other != &own && (own.writes || other.writes) && other.first_ns <= own.last_ns &&
             own.first_ns <= other.last_ns;
    });
    if (is_shared) kept.push_back(sample);
  }
}

std::vector<LineSample> samples_while_shared(const Profile& profile, const LineSamples& line) {
  std::vector<LineSample> kept;
  for (auto begin = line.samples.begin(); begin != line.samples.end();) {
    const auto end = std::find_if(begin, line.samples.end(), [&](const LineSample& sample) {
      return sample.time_ns - begin->time_ns >= kSharingPeriodNs;
    });
    keep_shared(profile, {begin, end}, kept);
    begin = end;
  }
  return kept;
}

std::vector<LineUse> uses_in(const Profile& profile, const std::vector<LineSample>& samples) {
  // By source and not by instruction, so that the copies in an unrolled loop are one use.
  std::map<std::vector<std::uint32_t>, LineUse> found;
  for (const LineSample& sample : samples) {
    const AccessSite& site = profile.accesses.sites[sample.site];
    const LineUse first{sample.thread,       sample.offset,          sample.size,
                        site.operand.writes, site.operand.is_atomic, site.location};
    std::vector<std::uint32_t> key{first.thread, first.offset, first.size, first.writes,
                                   first.is_atomic};
    for (const SourceFrame& frame : profile.locations[site.location].frames) {
      key.insert(key.end(), {frame.function, frame.file, frame.line});
    }
    LineUse& use = found.try_emplace(std::move(key), first).first->second;
    use.time_ns += sample.weight;
    ++use.samples;
  }
  std::vector<LineUse> uses;
  uses.reserve(found.size());
  for (auto& [key, use] : found) uses.push_back(std::move(use));
  std::ranges::stable_sort(uses, std::greater(), &LineUse::time_ns);
  return uses;
}

/// Sets `is_false`. Returns false if the samples show neither kind.
bool judge(SharedLine& line) {
  std::uint64_t apart_ns = 0;
  bool any_exchange = false;
  for (const LineUse& use : line.uses) {
    std::uint64_t own_samples = 0;
    std::uint64_t written = 0;
    std::uint64_t used_by_others = 0;
    for (const LineUse& other : line.uses) {
      if (other.writes) written |= bytes_of(other);
      if (other.thread != use.thread) {
        used_by_others |= bytes_of(other);
      } else if ((bytes_of(other) & bytes_of(use)) != 0) {
        own_samples += other.samples;
      }
    }
    const bool exchanges = (bytes_of(use) & written & used_by_others) != 0;
    any_exchange |= exchanges;
    // Bytes seen once, as in a table that all threads update, are no evidence of an owner.
    if (!exchanges && own_samples > 1) apart_ns += use.time_ns;
  }
  line.is_false = apart_ns > line.time_ns / 2;
  return line.is_false || any_exchange;
}

using DataNames = std::map<std::pair<ModuleId, std::uint64_t>, const DataName*>;

void name(SharedLine& line, const Mapping* mapping, const Profile& profile,
          const DataNames& names) {
  if (mapping == nullptr) {
    line.mapping = "[unknown]";
    for (const MemoryArea& area : profile.accesses.areas) {
      if (area.process != line.process || line.address < area.begin || line.address >= area.end) {
        continue;
      }
      line.mapping = area.name.empty() ? "[anon]" : area.name;
    }
    return;
  }
  line.mapping = profile.modules[mapping->module].path;
  for (LineUse& use : line.uses) {
    const auto found = names.find({mapping->module, line.address + use.offset - mapping->bias});
    if (found == names.end()) continue;
    use.variable = found->second->variable;
    use.member = found->second->member;
  }
}

}  // namespace

std::vector<SharedLine> shared_lines(const Profile& profile) {
  DataNames names;
  for (const DataName& one : profile.accesses.names) names[{one.module, one.address}] = &one;
  std::vector<SharedLine> lines;
  for (const LineSamples& candidate : lines_of_several_threads(profile)) {
    const std::vector<LineSample> samples = samples_while_shared(profile, candidate);
    if (samples.size() < kFewestSamplesOnLine) continue;
    SharedLine line{.process = candidate.process,
                    .address = candidate.address,
                    .samples = samples.size(),
                    .uses = uses_in(profile, samples)};
    for (const LineUse& use : line.uses) line.time_ns += use.time_ns;
    if (!judge(line)) continue;
    name(line, mapping_of(profile, candidate), profile, names);
    lines.push_back(std::move(line));
  }
  std::ranges::stable_sort(lines, std::greater(), &SharedLine::time_ns);
  return lines;
}

std::string symbol_of(const SharedLine& line) {
  std::map<std::uint8_t, std::string_view> by_offset;
  for (const LineUse& use : line.uses) {
    if (!use.variable.empty()) by_offset[use.offset] = use.variable;
  }
  std::vector<std::string_view> variables;
  for (const auto& [offset, variable] : by_offset) {
    if (variables.empty() || variables.back() != variable) variables.push_back(variable);
  }
  return variables.empty() ? line.mapping : fmt::format("{}", fmt::join(variables, ", "));
}

Sharing sharing_in(const Profile& profile) {
  Sharing sharing{.lines = shared_lines(profile), .whole = tree_costs(profile, cpu_time()).whole};
  for (const DataAccess& sample : profile.accesses.samples) {
    ++sharing.decodings.at(static_cast<std::size_t>(profile.accesses.sites[sample.site].decoding));
  }
  return sharing;
}

}  // namespace callsift
