#include "model/identities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "model/text/printable.hpp"

namespace callsift {
namespace {

struct Identity {
  std::uint32_t number = 0;
  std::string_view rank;
  std::uint32_t reuse = 0;
};

Identities spell(const std::vector<Identity>& all) {
  const bool ranks_collide = [&] {
    std::map<std::uint32_t, std::string_view> ranks;
    return std::ranges::any_of(all, [&](const Identity& one) {
      return ranks.try_emplace(one.number, one.rank).first->second != one.rank;
    });
  }();
  Identities spelled;
  for (const auto& [number, rank, reuse] : all) {
    std::string& label = spelled.labels.emplace_back(std::to_string(number));
    if (reuse != 0) label += fmt::format(" #{}", std::uint64_t{reuse} + 1);
    if (ranks_collide) label += " in " + printable(rank);
  }
  spelled.distinct =
      std::set<std::string_view>(spelled.labels.begin(), spelled.labels.end()).size();
  return spelled;
}

}  // namespace

Identities process_identities(const Profile& profile) {
  std::vector<Identity> all;
  all.reserve(profile.processes.size());
  for (const Process& one : profile.processes) all.push_back({one.pid, one.rank, one.pid_reuse});
  return spell(all);
}

// A thread's entry ends when it does, at `exec`, and when recording pauses. So a number that comes
// back is the same thread's only in the same process, if it is the first thread or after a pause.
Identities thread_identities(const Profile& profile) {
  std::vector<ThreadId> by_start(profile.threads.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::ranges::stable_sort(by_start, {}, [&](ThreadId id) { return profile.threads[id].start_ns; });

  struct Holder {
    std::pair<std::uint32_t, std::uint32_t> process;
    std::uint64_t start_ns = 0;
    std::uint32_t reuse = 0;
  };
  struct Stretch {  // in which a rank was recorded without a pause
    std::uint64_t start_ns = 0;
    std::uint64_t end_ns = 0;
  };
  std::map<std::pair<std::string_view, std::uint32_t>, Holder> holders;
  std::map<std::string_view, Stretch> stretches;
  std::vector<Identity> all(by_start.size());
  for (const ThreadId id : by_start) {
    const Thread& thread = profile.threads[id];
    const Process& process = profile.processes[thread.process];
    Stretch& stretch = stretches[process.rank];
    if (thread.start_ns > stretch.end_ns) stretch.start_ns = thread.start_ns;
    stretch.end_ns = std::max(stretch.end_ns, thread.end_ns);

    const std::pair owner(process.pid, process.pid_reuse);
    const auto [known, is_new] = holders.try_emplace({process.rank, thread.tid});
    Holder& holder = known->second;
    const bool goes_on = holder.process == owner &&
                         (thread.tid == process.pid || holder.start_ns < stretch.start_ns);
    holder = {owner, thread.start_ns, holder.reuse + (is_new || goes_on ? 0 : 1)};
    all[id] = {thread.tid, process.rank, holder.reuse};
  }
  return spell(all);
}

}  // namespace callsift
