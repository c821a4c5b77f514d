#include "profiler/recorder/sources/outside/sampled_thread.hpp"

#include <algorithm>

#include "model/excess.hpp"
#include "model/notes/make_note.hpp"
#include "model/scripts.hpp"

namespace callsift {
namespace {

// Time for the readings that may yet show a deep stack's callers to flicker.
constexpr std::uint64_t kHeldForNs = 4'000'000'000;
constexpr std::size_t kMostHeldFrames = 8 << 20;
// What a thread has used since its last reading is lost with it.
constexpr std::uint64_t kBusyPollNs = 60'000'000;
constexpr std::uint64_t kIdlePollNs = 500'000'000;
constexpr std::uint64_t kMostCalmTurns = 8;  // in a period

}  // namespace

void SampledThread::rename(std::string name) {
  name_ = std::move(name);
  if (entry_) entry_->rename(name_);
}

void SampledThread::outgrow() {
  if (entry_) account_for_missed();
  birth.young.reset();
  firings_.begin_midway();
}

void SampledThread::open(const AddressSpace& space, SampleStacks& stacks, bool has_own_numbers,
                         const std::optional<ThreadCounters>& first) {
  const std::optional<ThreadCounters> counters = first ? first : read_counters(task_);
  if (!counters) return;
  space_ = &space;
  stacks_ = &stacks;
  first_ = *counters;
  first_.time_ns = std::max(first_.time_ns, context_.sink.journal.origin_ns());
  accounts_ = {.read_ns = first_.time_ns, .poll_due_ns = first_.time_ns + kBusyPollNs / 4};
  if (!first && !context_.plan.samples_kernel) {
    accounts_.first_kernel_ns = read_state(task_).value_or(TaskState{}).kernel_ns;
  }

  young_missed_ns_ = birth.young && !first ? birth.young->missed_ns() : young_missed_ns_;
  Thread thread{.process = space.id(), .tid = static_cast<std::uint32_t>(task_.tid), .name = name_};
  entry_ =
      std::make_unique<ThreadEntry>(context_.sink, std::move(thread), first_, first_.running_ns);
  entry_->cpu_tally().has_timer = false;
  if (!context_.sink.run.switches) return;
  watch_ = std::make_unique<ThreadWatch>(context_.sink, *entry_, task_,
                                         has_own_numbers ? own_number(task_) : task_.tid);
}

std::vector<LocationId> SampledThread::kernel_frames_of(const ClockFired& fired) const {
  std::vector<LocationId> locations;
  const std::size_t most = context_.sink.run.stacks ? SIZE_MAX : 1;
  for (std::size_t index = std::min(fired.kernel_frames.size(), most); index-- > 0;) {
    const LocationKind kind = index == 0 ? LocationKind::instruction : LocationKind::return_address;
    locations.push_back(context_.kernel.location(kind, fired.kernel_frames[index]));
  }
  return locations;
}

// None if another of the thread's clocks counts just then.
std::optional<std::uint64_t> SampledThread::weigh(const PerfRecord& record, const ClockFired& fired,
                                                  TaskClock::Purpose clock) {
  if (clock == TaskClock::Purpose::young) {
    if (!birth.young) return std::nullopt;
    return Firings::weight(fired.period_ns,
                           birth.young->saw_firing(record.ring, fired.period_ns, record.time_ns));
  }
  Firings& firings = clock == TaskClock::Purpose::usual ? firings_ : stand_in.firings;
  const std::uint64_t weight_ns = firings.weigh(record.ring, fired.period_ns, record.time_ns);
  if (birth.young || stand_in.covers(record.time_ns) == (clock == TaskClock::Purpose::usual))
    return std::nullopt;
  return weight_ns;
}

void SampledThread::take(const PerfRecord& record, const ClockFired& fired,
                         TaskClock::Purpose clock) {
  const std::optional<std::uint64_t> weight_ns = weigh(record, fired, clock);
  if (!weight_ns || !entry_ || record.time_ns < first_.time_ns) return;

  accounts_.weights_ns += *weight_ns;
  entry_->extend_life(record.time_ns);
  HeldSample held{{.time_ns = record.time_ns, .weight = *weight_ns, .in_kernel = fired.in_kernel},
                  stacks_->walk(task_, fired, context_.lost_ns != 0),
                  kernel_frames_of(fired)};
  stand_in.repeats.saw(held.stack.locations);
  if (!context_.sink.run.stacks && !held.kernel_frames.empty()) held.stack.locations.clear();
  if (held.stack.clues) {
    if (!scripts_) scripts_ = std::make_unique<ScriptReadings>();
    scripts_->expect(*held.stack.clues, record.time_ns);
  } else if (!held.stack.reading) {
    return write(std::move(held));
  }
  held_frames_ += held.stack.locations.size();
  held_.push_back(std::move(held));
}

bool SampledThread::read_script(std::uint64_t now_ns) {
  if (!scripts_) return false;
  while (!held_.empty() && held_.front().stack.clues &&
         scripts_->has_passed(held_.front().sample.time_ns, now_ns)) {
    release_held(held_.front().sample.time_ns);
  }
  scripts_->forget_before(held_.empty() ? context_.drained_ns : held_.front().sample.time_ns);
  if (!scripts_->is_wanted(now_ns)) return false;
  context_.script_budget.spend(now_ns, [&] { stacks_->read_script(task_, *scripts_); });
  return true;
}

void SampledThread::add_script(HeldSample& held) {
  WalkedStack& stack = held.stack;
  if (!stack.clues) return;
  Journal& journal = context_.sink.journal;
  WovenSample woven = stacks_->weave(stack, *stack.clues, held.sample.time_ns, *scripts_,
                                     journal.node(journal.label(kUnreadFramesLabel)).location);
  stack.locations = std::move(woven.locations);
  if (woven.is_cut) stack.end = StackEnd::too_deep;
  // Samples that rest on one reading vary as one, so their variances add up to a square.
  if (woven.sharers != 0) held.sample.grain = held.sample.weight * (2 * woven.sharers + 1);
}

void SampledThread::write(HeldSample held) {
  Journal& journal = context_.sink.journal;
  stacks_->join(held.stack, held.sample.time_ns);
  add_script(held);
  std::vector<LocationId>& locations = held.stack.locations;
  PlacedStack place{kNone, held.stack.end};
  if (!locations.empty()) {
    const auto differs = std::ranges::mismatch(locations, path_locations_).in1;
    path_.keep(differs - locations.begin());
    std::for_each(differs, locations.end(), [&](LocationId location) { path_.push(location); });
    path_locations_ = std::move(locations);
    place = path_.enter(journal, held.stack.end);
    if (watch_) watch_->saw_running(place, held.sample.time_ns);
  } else if (context_.sink.run.stacks || held.kernel_frames.empty()) {
    place.stack = journal.label(held.sample.in_kernel   ? kInKernelLabel
                                : context_.lost_ns != 0 ? kLostLabel
                                                        : kUnsampledLabel);
  }
  for (const LocationId frame : held.kernel_frames) place.stack = journal.stack(place.stack, frame);
  held.sample.stack = place.stack;
  held.sample.end = place.end;
  entry_->add(held.sample);
}

void SampledThread::release_held(std::uint64_t until_ns) {
  while (!held_.empty() &&
         (held_.front().sample.time_ns <= until_ns || held_frames_ > kMostHeldFrames)) {
    held_frames_ -= held_.front().stack.locations.size();
    write(std::move(held_.front()));
    held_.pop_front();
  }
}

bool SampledThread::poll(std::uint64_t now_ns) {
  if (!entry_ || now_ns < accounts_.poll_due_ns) return true;
  if (!schedstat_) schedstat_.emplace(task_, "schedstat", Worth::saves_time);
  std::optional<Schedule> schedule = schedstat_->with_descriptor(read_schedule);
  if (const auto state = schedule && clock_ != 0 ? std::nullopt : read_state(task_)) {
    if (state->is_zombie) return false;
    if (!schedule) schedule = {.running_ns = state->running_ns};
  }
  if (!schedule) return false;
  const bool has_run = schedule->running_ns != accounts_.read_cpu_ns;
  const std::uint64_t before_ns = std::exchange(accounts_.read_ns, monotonic_ns());
  const std::uint64_t run_ns =
      excess(schedule->running_ns, std::max(accounts_.read_cpu_ns, first_.running_ns));
  accounts_.busy =
      static_cast<double>(run_ns) / static_cast<double>(accounts_.read_ns - before_ns + 1);
  const std::uint64_t turns =
      schedule->turns - std::exchange(accounts_.read_turns, schedule->turns);
  accounts_.switches_often =
      turns * context_.plan.period_ns > kMostCalmTurns * (run_ns + context_.plan.period_ns);
  accounts_.read_cpu_ns = schedule->running_ns;
  accounts_.poll_due_ns = now_ns + (has_run ? kBusyPollNs : kIdlePollNs);
  accounts_.weights_at_reading_ns = accounts_.weights_ns;
  // The looks keep the entry's life in step with the waits that they have seen.
  if (!watch_) entry_->saw_schedule(*schedule, accounts_.read_ns);
  if (has_run) account_for_missed();
  return true;
}

// The last reading, and what has been sampled since.
std::uint64_t SampledThread::reckoned_cpu_ns() const {
  return std::max(entry_->cpu_ns(), std::max(accounts_.read_cpu_ns, first_.running_ns) +
                                        accounts_.weights_ns - accounts_.weights_at_reading_ns);
}

// Samples overshoot, but no thread runs for longer than it lives.
std::uint64_t SampledThread::most_cpu_ns(std::uint64_t time_ns) const {
  return entry_->cpu_ns() + excess(time_ns, accounts_.read_ns);
}

std::uint64_t SampledThread::cpu_ns_at_exit(std::uint64_t time_ns,
                                            std::optional<std::uint64_t> by_clock_ns,
                                            bool was_waiting) const {
  // Where samples do not show the kernel's time, it has likely been as busy as just before.
  const double busy = context_.plan.samples_kernel || was_waiting ? 0 : accounts_.busy;
  const auto since_ns =
      static_cast<std::uint64_t>(busy * static_cast<double>(excess(time_ns, accounts_.read_ns)));
  const std::uint64_t likely_ns = std::max(reckoned_cpu_ns(), accounts_.read_cpu_ns + since_ns);
  const std::uint64_t bound_ns = std::min(by_clock_ns.value_or(UINT64_MAX), most_cpu_ns(time_ns));
  // A perf clock also counts what a hypervisor steals, which over a long life is the greater error.
  const bool is_long = entry_->cpu_ns() - first_.running_ns > 4 * kBusyPollNs;
  return by_clock_ns && !is_long ? bound_ns : std::min(likely_ns, bound_ns);
}

// Where the clock should have fired, and no sample came.
std::uint64_t SampledThread::missed_ns() {
  if (birth.young) {
    const std::uint64_t missed_ns = excess(birth.young->missed_ns(), young_missed_ns_);
    young_missed_ns_ += missed_ns;
    return missed_ns;
  }
  const std::uint64_t period_ns = context_.plan.period_ns;
  const std::uint64_t undrained_ns = excess(entry_->end_ns(), context_.drained_ns);
  const std::uint64_t gap_ns =
      excess(entry_->cpu_ns() - first_.running_ns, accounts_.weights_ns + undrained_ns);
  // Up to a period may have gathered on each CPU. Ticks say whether that is what it is.
  const std::uint64_t doubt_ns = period_ns * context_.cpus - period_ns * firings_.cpus() / 2;
  const bool asks_ticks = gap_ns > period_ns / 2 && !context_.plan.samples_kernel;
  const std::optional<TaskState> state = asks_ticks ? read_state(task_) : std::nullopt;
  const std::uint64_t by_ticks_ns =
      state ? excess(state->kernel_ns, accounts_.first_kernel_ns + accounts_.in_kernel_ns) : 0;
  return std::clamp(by_ticks_ns, excess(gap_ns, doubt_ns), gap_ns);
}

void SampledThread::add_missed(std::string_view label, std::uint64_t weight_ns) {
  if (weight_ns == 0) return;
  const std::uint64_t period_ns = birth.young ? birth.young->period_ns() : context_.plan.period_ns;
  accounts_.weights_ns += weight_ns;
  accounts_.weights_at_reading_ns += weight_ns;
  entry_->add(
      {.time_ns = entry_->end_ns(),
       .weight = weight_ns,
       .stack = context_.sink.journal.label(label),
       .count = static_cast<std::uint32_t>(std::max<std::uint64_t>(weight_ns / period_ns, 1)),
       .end = StackEnd::not_walked,
       .in_kernel = label == kInKernelLabel});
}

void SampledThread::account_for_missed() {
  if (clock_ == 0) return;
  const std::uint64_t missed = missed_ns();
  const std::uint64_t lost_ns = std::min(missed, context_.lost_ns);
  context_.lost_ns -= lost_ns;
  add_missed(kLostLabel, lost_ns);
  if (context_.plan.samples_kernel) return;
  add_missed(kInKernelLabel, missed - lost_ns);
  accounts_.in_kernel_ns += missed - lost_ns;
  context_.unplaced_kernel_ns += missed - lost_ns;
}

void SampledThread::checkpoint(std::uint64_t now_ns) {
  if (!entry_) return;
  release_held(excess(now_ns, kHeldForNs));
  if (watch_) watch_->checkpoint(now_ns);
  if (entry_->has_news()) entry_->write_entry();
}

std::uint64_t SampledThread::close(bool is_whole) {
  release_held(UINT64_MAX);
  scripts_.reset();
  account_for_missed();
  if (watch_) watch_->timeline().close(space_->process().name);
  entry_->close(is_whole);
  const std::uint64_t cpu_ns = entry_->cpu_ns() - first_.running_ns;
  context_.cpu_ns += cpu_ns;
  watch_.reset();
  entry_.reset();
  schedstat_.reset();
  return cpu_ns;
}

std::uint64_t SampledThread::close_midway(std::uint64_t now_ns) {
  if (!entry_) return 0;
  const std::optional<ThreadCounters> counters = read_counters(task_);
  if (!counters) return close_at_exit(now_ns, std::nullopt, false);
  if (watch_) watch_->end_looks(now_ns, true);
  entry_->saw_counters(*counters);
  return close(true);
}

std::uint64_t SampledThread::close_at_exit(std::uint64_t time_ns,
                                           std::optional<std::uint64_t> cpu_ns, bool has_counts) {
  if (!entry_) return 0;
  const bool was_waiting = watch_ && watch_->wait() != nullptr;
  if (watch_) watch_->end_looks(time_ns, false);
  if (birth.young) {
    // Where a function begins and ends within its life is known only to a part of a period.
    entry_->cpu_tally().blur_ns = static_cast<double>(birth.young->period_ns()) / 16;
    entry_->saw_counters(birth.young->counters());
    entry_->extend_life(time_ns);
    return close(true);
  }

  if (std::optional<ThreadCounters> last = has_counts ? read_counters(task_) : std::nullopt) {
    last->time_ns = time_ns;
    entry_->saw_counters(*last);
    return close(true);
  }
  if (watch_) entry_->saw_turns(watch_->turns());
  const std::uint64_t blocked_ns = entry_->blocked_when_read_ns();
  entry_->saw_cpu(cpu_ns_at_exit(time_ns, cpu_ns, was_waiting), time_ns);
  if (!was_waiting) {
    // Its last time off the CPU is divided as the earlier was.
    const auto runnable_ns = static_cast<double>(entry_->runnable_ns());
    const double share = runnable_ns / (runnable_ns + static_cast<double>(blocked_ns) + 1);
    const auto unread_ns = static_cast<double>(excess(entry_->blocked_ns(), blocked_ns));
    entry_->saw_runnable(entry_->last_schedule().runnable_ns +
                         static_cast<std::uint64_t>(share * unread_ns));
  }
  return close(cpu_ns.has_value());
}

ThreadCounters SampledThread::counters_at_exec(std::uint64_t time_ns) const {
  if (birth.young) return birth.young->counters();
  ThreadCounters counters = read_counters(task_).value_or(first_);
  const std::uint64_t least_ns = excess(counters.running_ns, excess(counters.time_ns, time_ns));
  counters.time_ns = time_ns;
  counters.running_ns = least_ns;
  if (!entry_) return counters;
  const std::uint64_t most_ns = most_cpu_ns(time_ns);
  counters.running_ns =
      std::max(std::min(std::max(reckoned_cpu_ns(), least_ns), most_ns), entry_->cpu_ns());
  counters.runnable_ns = entry_->last_schedule().runnable_ns;
  return counters;
}

std::uint64_t SampledThread::close_at_exec(const ThreadCounters& counters) {
  if (!entry_) return 0;
  if (watch_) watch_->end_looks(counters.time_ns, false);
  entry_->saw_counters(counters);
  return close(true);
}

}  // namespace callsift
