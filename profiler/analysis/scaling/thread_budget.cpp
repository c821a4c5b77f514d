#include "profiler/analysis/scaling/thread_budget.hpp"

#include <algorithm>
#include <ratio>
#include <set>
#include <utility>

#include "model/identities.hpp"
#include "profiler/analysis/scaling/stack_roles.hpp"

namespace callsift {
namespace {

constexpr std::uint64_t kSamplesPerSlice = 5;  // so that a thread at work is seldom missed in one
constexpr std::uint64_t kMostSlices = 2000;

double seconds(std::uint64_t ns) { return static_cast<double>(ns) / 1e9; }

Activity activity_of(const Profile& profile, const Sample& sample, const StackRole& role) {
  if (role.activity != Activity::own || sample.object == kNone ||
      is_io(profile.wait_objects[sample.object].kind))
    return role.activity;
  return activity_in(profile, profile.wait_objects[sample.object].kind, sample.stack);
}

// For a fiftieth of the run: the ends of lives are blurred, so one may seem to overlap the next.
std::size_t most_at_once(const std::vector<Thread>& threads) {
  std::map<std::uint64_t, int> changes;
  for (const Thread& thread : threads) {
    ++changes[thread.start_ns];
    --changes[thread.end_ns];
  }
  std::map<int, std::uint64_t, std::greater<>> time_with;
  int living = 0;
  std::uint64_t last_ns = 0;
  for (const auto& [time_ns, change] : changes) {
    time_with[std::exchange(living, living + change)] += time_ns - std::exchange(last_ns, time_ns);
  }
  std::uint64_t held_ns = 0;
  for (const auto& [count, ns] : time_with) {
    held_ns += ns;
    if (held_ns > last_ns / 50) return std::max(count, 0);
  }
  return 0;
}

/// The run in slices of time: how many threads were occupied in each, and in what.
class Timeline {
 public:
  explicit Timeline(const Run& run)
      : slice_ns_(std::max(kSamplesPerSlice * std::nano::den / std::max(run.frequency_hz, 1U),
                           run.duration_ns / kMostSlices)),
        slices_(run.duration_ns / slice_ns_ + 1) {}

  void add(const Sample& sample, FunctionId function, Activity activity) {
    const std::uint64_t begin_ns = sample.time_ns - std::min(sample.weight, sample.time_ns);
    for (std::size_t i = begin_ns / slice_ns_; i < slices_.size() && i * slice_ns_ < sample.time_ns;
         ++i) {
      const double overlap_s = seconds(std::min((i + 1) * slice_ns_, sample.time_ns) -
                                       std::max(i * slice_ns_, begin_ns));
      Slice& slice = slices_[i];
      if (activity == Activity::own && sample.state == State::blocked) {
        slice.asleep[function] += overlap_s;
        continue;
      }
      slice.occupied.insert(sample.thread);
      if (activity == Activity::own) slice.working[function] += overlap_s;
    }
  }

  /// Each function's share of the time for which fewer than `threads` were occupied. It falls on
  /// those that ran meanwhile, or where none did, on those that slept or did I/O.
  std::map<FunctionId, double> idle_shares(unsigned threads) const {
    std::map<FunctionId, double> shares;
    double all = 0;
    for (const Slice& slice : slices_) {
      if (slice.occupied.size() >= threads) continue;
      const auto& suspects = slice.working.empty() ? slice.asleep : slice.working;
      double suspects_s = 0;
      for (const auto& [function, time_s] : suspects) suspects_s += time_s;
      if (suspects_s == 0) continue;
      const auto idle = static_cast<double>(threads - slice.occupied.size());
      all += idle;
      for (const auto& [function, time_s] : suspects)
        shares[function] += idle * time_s / suspects_s;
    }
    for (auto& [function, share] : shares) share /= all;
    return shares;
  }

 private:
  struct Slice {
    std::set<ThreadId> occupied;
    std::map<FunctionId, double> working;
    std::map<FunctionId, double> asleep;
  };

  std::uint64_t slice_ns_;
  std::vector<Slice> slices_;
};

/// Takes `whole` with all its time on a CPU and waiting for one, and fills in the rest of the
/// threads' time. Returns how much of `blocked_s`, the time blocked on locks, it counted as such.
double split_time_off_cpu(TimeSplit& whole, double blocked_s, unsigned threads, double wall_s) {
  // A program may have more threads than it was told to use, such as a main thread that waits.
  // Their waits cost nothing while N others are at work.
  const double running_s = whole.cpu + whole.locks;
  const double off_cpu_s = std::max(0.0, threads * wall_s - running_s);
  whole.cpu_wait = std::min(whole.cpu_wait, off_cpu_s);
  const double idle_s = off_cpu_s - whole.cpu_wait;
  if (idle_s == 0) return 0;
  // While a thread waits for a CPU, so do those that wait for it. Otherwise a busy machine would
  // make every program look unbalanced.
  const double held_up_s =
      whole.cpu_wait == 0
          ? 0
          : whole.cpu_wait * std::min(idle_s / (running_s + whole.cpu_wait), threads - 1.0);
  const double costly_s = std::min(blocked_s, idle_s) * (1 - held_up_s / idle_s);
  whole.cpu_wait += held_up_s;
  whole.locks += costly_s;
  whole.serial = idle_s - held_up_s - costly_s;
  return costly_s;
}

}  // namespace

void TimeSplit::add(const TimeSplit& other, double factor) {
  cpu += factor * other.cpu;
  locks += factor * other.locks;
  cpu_wait += factor * other.cpu_wait;
  serial += factor * other.serial;
}

ThreadBudget thread_budget(const Profile& profile, unsigned threads) {
  ThreadBudget budget{.wall_s = seconds(profile.run.duration_ns)};
  TimeSplit& whole = budget.whole;
  for (const Thread& thread : profile.threads) whole.cpu_wait += seconds(thread.runnable_ns);
  budget.threads_seen = thread_identities(profile).distinct;
  budget.threads_at_once = most_at_once(profile.threads);

  const std::vector<StackRole> roles = stack_roles(profile);
  std::map<FunctionId, TimeSplit> functions;
  std::map<FunctionId, double> blocked_on_locks;
  double blocked_on_locks_s = 0;
  Timeline timeline(profile.run);
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::running && sample.state != State::blocked) continue;
    const FunctionId function = roles[sample.stack].function;
    const Activity activity = activity_of(profile, sample, roles[sample.stack]);
    if (activity == Activity::parked) continue;
    if (sample.count > 0) timeline.add(sample, function, activity);
    const double time_s = seconds(sample.weight);
    if (sample.state == State::running) {
      const auto part = activity == Activity::own ? &TimeSplit::cpu : &TimeSplit::locks;
      whole.*part += time_s;
      functions[function].*part += time_s;
    } else if (activity == Activity::contending) {
      blocked_on_locks[function] += time_s;
      blocked_on_locks_s += time_s;
    }
  }

  const double costly_s = split_time_off_cpu(whole, blocked_on_locks_s, threads, budget.wall_s);
  for (const auto& [function, time_s] : blocked_on_locks) {
    if (costly_s > 0) functions[function].locks += time_s * costly_s / blocked_on_locks_s;
  }
  for (const auto& [function, share] : timeline.idle_shares(threads)) {
    functions[function].serial = share * whole.serial;
  }

  for (const auto& [id, split] : functions) {
    const Function& function = profile.functions[id];
    const std::string module =
        function.module == kNone ? "" : profile.modules[function.module].path;
    budget.functions[{function.name, module}].add(split, 1);
  }
  return budget;
}

}  // namespace callsift
