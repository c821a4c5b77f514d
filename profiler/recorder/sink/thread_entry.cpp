#include "profiler/recorder/sink/thread_entry.hpp"

#include <algorithm>

namespace callsift {
namespace {

void raise(std::uint64_t& value, std::uint64_t to) { value = std::max(value, to); }

}  // namespace

std::optional<ThreadCounters> read_counters(Task task) {
  std::optional<Schedule> schedule = read_schedule(open_task_file(task, "schedstat"));
  if (const auto state = schedule ? std::nullopt : read_state(task)) {
    schedule = {.running_ns = state->running_ns};
  }
  const std::uint64_t time_ns = monotonic_ns();
  const std::string status = read_task_file(task, "status");
  if (!schedule || status.empty()) return std::nullopt;
  return ThreadCounters{time_ns, schedule->running_ns, schedule->runnable_ns,
                        status_number(status, "voluntary_ctxt_switches"),
                        status_number(status, "nonvoluntary_ctxt_switches")};
}

ThreadEntry::ThreadEntry(Sink& sink, Thread thread, const ThreadCounters& first,
                         std::uint64_t sampled_from_ns)
    : sink_(sink),
      thread_(std::move(thread)),
      first_(first),
      reading_(first),
      end_ns_(first.time_ns),
      cpu_ns_(sampled_from_ns),
      sampled_from_ns_(sampled_from_ns),
      cpu_tally_(sink.calibration.facts().tick_ns) {
  thread_.start_ns = thread_.end_ns = sink.journal.since_start(first.time_ns);
  id_ = sink.journal.writer().add(thread_);
}

void ThreadEntry::add(Sample sample) {
  if (sample.weight == 0) return;
  sample.thread = id_;
  // The kernel has no counter that a later state could be held against.
  if (sample.state <= State::holding) {
    placed_.at(static_cast<std::size_t>(sample.state)) += sample.weight;
  }
  if (sample.state == State::running) cpu_tally_.add(sample);
  sink_.journal.add(sample);
  has_news_ = true;
}

void ThreadEntry::saw_cpu(std::uint64_t cpu_ns, std::uint64_t time_ns) {
  raise(cpu_ns_, cpu_ns);
  extend_life(time_ns);
}

void ThreadEntry::saw_tick(std::uint64_t cpu_ns, std::uint64_t time_ns, bool is_paused) {
  const std::uint64_t before = std::max(last_tick_cpu_ns_, sampled_from_ns_);
  if (is_paused) paused_cpu_ns_ += excess(cpu_ns, before);
  raise(last_tick_cpu_ns_, cpu_ns);
  saw_cpu(cpu_ns, time_ns);
}

void ThreadEntry::saw_schedule(const Schedule& schedule, std::uint64_t time_ns) {
  has_news_ = has_news_ || schedule.running_ns != reading_.running_ns;
  reading_.time_ns = time_ns;
  raise(reading_.running_ns, schedule.running_ns);
  raise(reading_.runnable_ns, schedule.runnable_ns);
  waited_since_reading_ns_ = 0;
  saw_cpu(schedule.running_ns, time_ns);
}

void ThreadEntry::saw_counters(const ThreadCounters& counters) {
  saw_schedule({counters.running_ns, counters.runnable_ns}, counters.time_ns);
  raise(reading_.voluntary_switches, counters.voluntary_switches);
  raise(reading_.involuntary_switches, counters.involuntary_switches);
}

void ThreadEntry::saw_turns(std::uint64_t turns) {
  const std::uint64_t counted = reading_.voluntary_switches + reading_.involuntary_switches;
  const std::uint64_t more = excess(turns, counted + 1);
  const std::uint64_t involuntary =
      counted != 0 ? more * reading_.involuntary_switches / counted : 0;
  reading_.involuntary_switches += involuntary;
  reading_.voluntary_switches += more - involuntary;
}

void ThreadEntry::saw_exit(ThreadCounters last, bool was_blocked) {
  const auto off_cpu_since = [&](const ThreadCounters& then) {
    return excess(excess(last.time_ns, then.time_ns), excess(last.running_ns, then.running_ns));
  };
  last.runnable_ns = reading_.runnable_ns;
  if (sink_.calibration.facts().counts_switches &&
      last.voluntary_switches == first_.voluntary_switches) {
    last.runnable_ns = first_.runnable_ns + off_cpu_since(first_);
  } else if (!was_blocked && last.involuntary_switches > reading_.involuntary_switches) {
    last.runnable_ns += excess(off_cpu_since(reading_), waited_since_reading_ns_);
  }
  saw_counters(last);
}

void ThreadEntry::rename(std::string name) {
  if (!name.empty()) thread_.name = std::move(name);
}

std::uint64_t ThreadEntry::blocked_ns() const {
  const std::uint64_t life_ns = sink_.journal.since_start(end_ns_) - thread_.start_ns;
  return excess(life_ns, excess(cpu_ns_, first_.running_ns) + runnable_ns());
}

std::uint64_t ThreadEntry::blocked_when_read_ns() const {
  return excess(excess(reading_.time_ns, first_.time_ns),
                reading_.running_ns - first_.running_ns + runnable_ns());
}

void ThreadEntry::write_entry() {
  thread_.end_ns = sink_.journal.since_start(end_ns_);
  thread_.running_ns = excess(cpu_ns_, first_.running_ns);
  thread_.runnable_ns = runnable_ns();
  thread_.voluntary_switches = reading_.voluntary_switches - first_.voluntary_switches;
  thread_.involuntary_switches = reading_.involuntary_switches - first_.involuntary_switches;
  sink_.journal.writer().update(id_, thread_);
  has_news_ = false;
}

// Waits for a CPU are mostly unplaced, and fall where the thread's CPU time does.
std::uint64_t ThreadEntry::outside_pauses(State state, std::uint64_t unplaced) const {
  const bool follows_cpu = state == State::runnable || state == State::involuntary_switches;
  if (paused_cpu_ns_ == 0 || !follows_cpu) return unplaced;
  const std::uint64_t cpu_ns = cpu_ns_ - sampled_from_ns_;
  return static_cast<std::uint64_t>(__uint128_t{unplaced} * excess(cpu_ns, paused_cpu_ns_) /
                                    cpu_ns);
}

// Too much is scaled down. Too little is scaled up only as far as the rest cannot have been
// anywhere else.
void ThreadEntry::reconcile(State state, std::uint64_t counted, std::uint64_t most_unplaced) {
  const std::uint64_t sampled = placed_.at(static_cast<std::size_t>(state));
  const std::uint64_t placed =
      sampled == 0 ? 0 : std::clamp(sampled, excess(counted, most_unplaced), counted);
  if (placed != sampled) {
    sink_.journal.writer().scale(id_, state,
                                 static_cast<double>(placed) / static_cast<double>(sampled));
  }
  if (placed < counted) {
    add({.time_ns = end_ns_,
         .weight = outside_pauses(state, counted - placed),
         .stack = sink_.journal.label(kUnplacedLabel),
         .count = 0,
         .state = state,
         .end = StackEnd::not_walked});
  }
}

void ThreadEntry::close(bool is_whole) {
  write_entry();
  const std::uint64_t clocked_ns = cpu_ns_ - sampled_from_ns_;
  cpu_tally_.clocked_ns = static_cast<double>(clocked_ns);
  cpu_tally_.counted_ns = static_cast<double>(excess(clocked_ns, paused_cpu_ns_ + own_ns_));
  cpu_tally_.life_ns = static_cast<double>(end_ns_ - first_.time_ns);
  cpu_tally_.preemptions = static_cast<double>(thread_.involuntary_switches);
  sink_.calibration.leave_out(paused_cpu_ns_);
  sink_.calibration.reconcile_thread(id_, thread_.name, cpu_tally_, is_whole, end_ns_);
  if (!sink_.run.switches) return;
  reconcile(State::blocked, blocked_ns());
  reconcile(State::runnable, thread_.runnable_ns);
  reconcile(State::voluntary_switches, thread_.voluntary_switches, most_unplaced_switches_);
  reconcile(State::involuntary_switches, thread_.involuntary_switches, most_unplaced_switches_);
}

}  // namespace callsift
