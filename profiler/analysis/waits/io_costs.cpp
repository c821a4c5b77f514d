#include "profiler/analysis/waits/io_costs.hpp"

#include <algorithm>
#include <map>

#include "model/costs.hpp"
#include "profiler/analysis/waits/late_objects.hpp"

namespace callsift {
namespace {

struct Tally {
  std::uint64_t waited_ns = 0;
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;

  void add(const Tally& more) {
    *this = {waited_ns + more.waited_ns, calls + more.calls, bytes + more.bytes};
  }
};

struct Channel {
  std::set<ProcessId> processes;
  std::map<StackId, Tally> stacks;
  std::optional<Traffic> counted;
};

std::uint64_t share_of(std::uint64_t total, std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0
                    : static_cast<std::uint64_t>((__uint128_t{total} * part + whole / 2) / whole);
}

IoCost cost_of(const Profile& profile, const Channel& channel, std::size_t depth) {
  std::map<ProgramFrames::Key, std::pair<ProgramFrames, Tally>> alike;
  Tally sum;
  for (const auto& [id, tally] : channel.stacks) {
    ProgramFrames stack = program_frames(profile, id, depth);
    auto& [kept, together] = alike[stack.key()];
    kept = std::move(stack);
    together.add(tally);
    sum.add(tally);
  }
  IoCost cost{.processes = channel.processes, .waited = to_microseconds(sum.waited_ns)};
  if (channel.counted || sum.calls != 0) {
    cost.calls = channel.counted ? channel.counted->calls : sum.calls;
    cost.bytes = channel.counted ? channel.counted->bytes : sum.bytes;
  }
  if (channel.counted) cost.inside = to_microseconds(channel.counted->inside_ns);
  for (auto& [key, entry] : alike) {
    const Tally& tally = entry.second;
    cost.callers.push_back({std::move(entry.first), to_microseconds(tally.waited_ns),
                            share_of(cost.calls.value_or(0), tally.calls, sum.calls),
                            share_of(cost.bytes.value_or(0), tally.bytes, sum.bytes)});
  }
  const std::uint64_t on_cpu = cost.time() - cost.waited;
  std::ranges::stable_sort(cost.callers, std::greater(), [&](const IoCaller& caller) {
    return std::pair(caller.waited + share_of(on_cpu, caller.calls, cost.calls.value_or(0)),
                     caller.calls);
  });
  return cost;
}

}  // namespace

bool IoCost::has_tiny_calls() const {
  constexpr std::uint64_t kMany = 1000, kTinyBytes = 256;
  return kind != WaitKind::syncing && calls.value_or(0) >= kMany &&
         bytes.value_or(0) / calls.value_or(1) < kTinyBytes && !name.starts_with("anon_inode:");
}

std::vector<IoCost> io_costs(const Profile& profile, std::size_t depth) {
  std::map<std::pair<std::string_view, WaitKind>, Channel> channels;
  std::vector<Channel*> by_object(profile.wait_objects.size());
  const auto channel_of = [&](WaitObjectId id) {
    const WaitObject& object = profile.wait_objects[id];
    if (by_object[id] == nullptr && is_io(object.kind)) {
      by_object[id] = &channels[{object.name, object.kind}];
      by_object[id]->processes.insert(object.process);
    }
    return by_object[id];
  };
  for (const Traffic& traffic : profile.traffic) {
    Channel* channel = channel_of(traffic.object);
    if (channel == nullptr) continue;
    const Traffic before = channel->counted.value_or(Traffic{});
    channel->counted = {0, before.calls + traffic.calls, before.bytes + traffic.bytes,
                        before.inside_ns + traffic.inside_ns};
  }
  const LateObjects late(profile,
                         [](const WaitObject& object, StackId) { return is_io(object.kind); });
  for (const Sample& sample : profile.samples) {
    const auto in = [&](State state) { return sample.state == state ? sample.weight : 0; };
    const Tally tally{in(State::blocked), in(State::io_calls), in(State::io_bytes)};
    const WaitObjectId object = late.object_of(sample);
    if (object == kNone || (tally.waited_ns | tally.calls | tally.bytes) == 0) continue;
    if (Channel* channel = channel_of(object)) channel->stacks[sample.stack].add(tally);
  }
  std::vector<IoCost> costs;
  for (const auto& [key, channel] : channels) {
    IoCost cost = cost_of(profile, channel, depth);
    std::tie(cost.name, cost.kind) = key;
    // One that got its name only as it was sampled has had its calls counted among the others.
    if (!channel.counted && !profile.traffic.empty()) cost.calls = cost.bytes = std::nullopt;
    if (cost.calls || cost.waited != 0) costs.push_back(std::move(cost));
  }
  std::ranges::stable_sort(costs, std::greater(), &IoCost::time);
  return costs;
}

}  // namespace callsift
