#include "profiler/recorder/sources/outside/process_table.hpp"

#include <cmath>
#include <set>
#include <system_error>

#include "model/notes/make_note.hpp"
#include "profiler/os/live_thread.hpp"

namespace callsift {
namespace {

// Where descriptors run out, these should have had theirs.
std::vector<pid_t> busiest_first(pid_t pid, const std::vector<pid_t>& threads) {
  std::multimap<std::uint64_t, pid_t, std::greater<>> by_cpu;
  for (const pid_t tid : threads) {
    by_cpu.emplace(
        read_schedule(open_task_file({pid, tid}, "schedstat")).value_or(Schedule{}).running_ns,
        tid);
  }
  std::vector<pid_t> sorted;
  for (const auto& [cpu_ns, tid] : by_cpu) sorted.push_back(tid);
  return sorted;
}

}  // namespace

ProcessTable::ProcessTable(OutsideContext& context, const PerfRings& rings)
    : context_(context),
      clocks_(rings),
      young_(clocks_, context.plan, rings.ring_size()),
      has_room_for_stand_ins_(has_room_for_two(context.plan, rings.ring_size())) {}

SampledProcess* ProcessTable::find(pid_t pid) const {
  const auto found = processes_.find(pid);
  return found != processes_.end() ? found->second.get() : nullptr;
}

SampledThread* ProcessTable::find_thread(Task task) const {
  const SampledProcess* process = find(task.pid);
  return process != nullptr ? process->thread(task.tid) : nullptr;
}

// A thread that is born meanwhile may have inherited a clock, a part of one, or none.
void ProcessTable::attach(pid_t pid) {
  constexpr int kMostPasses = 4;
  if (SampledProcess* known = find(pid)) return known->admit();
  auto process = std::make_unique<SampledProcess>(context_, pid);
  std::set<pid_t> met;
  std::size_t clocked = 0, unclocked = 0;
  std::error_code failure = std::make_error_code(std::errc::no_such_process);
  for (int pass = 0; pass < kMostPasses; ++pass) {
    std::vector<pid_t> threads = threads_of(pid);
    std::erase_if(threads, [&](pid_t tid) { return !met.insert(tid).second; });
    if (threads.empty()) break;
    for (const pid_t tid : busiest_first(pid, threads)) {
      if (tid == pid && live_thread(pid).value_or(Task{}).tid != pid) continue;
      ClockNumber clock = 0;
      try {
        if (unclocked == 0) clock = clocks_.open({pid, tid}, context_.plan, {});
      } catch (const std::system_error& error) {
        if (error.code() == std::errc::no_such_process) continue;
        failure = error.code();
      }
      ++(clock != 0 ? clocked : unclocked);
      process->add_thread({pid, tid}, thread_name({pid, tid}), clock);
    }
  }
  const bool lacks_descriptors = failure == std::errc::too_many_files_open;
  if (clocked == 0 && !lacks_descriptors) throw std::system_error(failure, "perf_event_open");
  if (unclocked != 0) {
    context_.sink.journal.note(make_note(
        "threads_without_clock", process->process().name, unclocked, clocked + unclocked,
        failure.message(), note_if(lacks_descriptors, "raise_open_files", context_.cpus)));
  }
  process->find_code();
  processes_[pid] = std::move(process);
}

void ProcessTable::await_exec(Task task) {
  if (find_thread(task) != nullptr) return;
  const auto earlier = awaiting_.find(task.tid);
  const ClockTable::Entry* open =
      earlier != awaiting_.end() ? clocks_.find(earlier->second) : nullptr;
  if (open == nullptr || open->clock.is_deserted()) {
    awaiting_[task.tid] = clocks_.open(task, context_.plan, {.awaits_exec = true});
  }
  young_.await_exec(task);
}

// Its birth came before its parent's clock had a ring, or met a full one.
SampledThread* ProcessTable::adopt(Task task, ClockNumber clock) {
  const std::optional<TaskState> state = read_state(task);
  if (!state || state->is_zombie) return nullptr;
  std::unique_ptr<SampledProcess>& process = processes_[task.pid];
  const bool is_new = !process;
  if (is_new) process = std::make_unique<SampledProcess>(context_, task.pid);
  SampledThread& thread = process->add_thread(task, thread_name(task), clock);
  if (is_new) process->find_code();
  return &thread;
}

void ProcessTable::take_exec(const PerfRecord& record, const ThreadNamed& named,
                             ClockNumber clock) {
  SampledProcess* earlier = find(record.task.pid);
  if (const SampledThread* survivor = earlier != nullptr ? earlier->survivor() : nullptr) {
    if (survivor->clock() != clock || record.time_ns < earlier->began_ns()) return;
    if (earlier->is_ours()) earlier->admit();
  } else if (earlier != nullptr) {
    retire(record.task.pid, UINT64_MAX);
    earlier = nullptr;
  }
  auto next = std::make_unique<SampledProcess>(context_, record, named.name, earlier);
  if (earlier == nullptr) {
    SampledThread::Birth birth{record.time_ns, YoungClocks::kAfterExec,
                               young_.life_after_exec(clocks_.find(clock)->tid, record.time_ns)};
    if (birth.young) birth.young->saw_running(record.ring, record.time_ns);
    next->add_thread(record.task, named.name, clock, birth);
  }
  processes_[record.task.pid] = std::move(next);
}

void ProcessTable::take_birth(SampledProcess& process, SampledThread& parent, Task child,
                              std::uint64_t time_ns) {
  // The clock may now pass to an heir, whose samples would state its first period.
  if (const ClockTable::Entry* own = clocks_.of_thread(parent.task().tid)) {
    for (const std::size_t ring : parent.firings().varied()) {
      own->clock.set_period(context_.plan.period_ns, ring);
      parent.firings().saw_new_period(ring, 0, monotonic_ns());
    }
    clocks_.forget_thread(parent.task().tid);
  }
  SampledThread::Birth birth{time_ns, parent.task().tid,
                             young_.life_from(parent.task().tid, time_ns)};
  if (!birth.young && parent.birth.young) {
    birth.parent = parent.birth.parent;
    birth.young.emplace(parent.birth.young->clock(), parent.birth.young->period_ns(), time_ns);
  }
  birth.is_too_brief = child.pid == parent.task().pid && !birth.young &&
                       !context_.sink.run.switches &&
                       young_.has_too_brief_children(parent.task().tid);
  if (child.tid == 0) return;
  if (child.pid == parent.task().pid) {
    if (process.thread(child.tid) == nullptr)
      process.add_thread(child, parent.name(), parent.clock(), birth);
    return;
  }
  if (const SampledProcess* known = find(child.pid); known != nullptr && known->has_threads())
    return;
  retire(child.pid, UINT64_MAX);
  SampledProcess& forked =
      *(processes_[child.pid] = std::make_unique<SampledProcess>(process, child.pid, time_ns));
  forked.add_thread(child, parent.name(), parent.clock(), birth);
  if (forked.is_ours()) forked.admit();
}

void ProcessTable::take_end(SampledProcess& process, SampledThread& thread,
                            const PerfRecord& record) {
  thread.stand_in.close(clocks_);
  SampledThread::Birth& birth = thread.birth;
  if (birth.young) birth.young->saw_running(record.ring, record.time_ns);
  if (birth.is_too_brief && !thread.has_entry() && context_.mode == Mode::sampling)
    process.saw_too_brief_thread();
  if (birth.time_ns != 0 && (thread.has_entry() || birth.is_too_brief)) {
    young_.saw_end(
        birth.parent,
        birth.young ? birth.young->counters().running_ns : record.time_ns - birth.time_ns,
        record.time_ns);
  }
  std::optional<std::uint64_t> cpu_ns;
  if (const ClockTable::Entry* own = clocks_.of_thread(record.task.tid)) {
    cpu_ns = own->cpu_before_ns + own->clock.cpu_ns();
    clocks_.forget_thread(record.task.tid);
  }
  process.end_thread(record.task.tid, record.time_ns, cpu_ns);
}

void ProcessTable::take_young(const PerfRecord& record, const ClockTable::Entry& clock) {
  SampledProcess* process = find(record.task.pid);
  SampledThread* thread = find_thread(record.task);
  YoungLife* life = thread != nullptr && thread->birth.young ? &*thread->birth.young : nullptr;
  const bool is_its = life != nullptr && life->clock() == clock.number;
  if (const auto* fired = std::get_if<ClockFired>(&record.news)) {
    young_.saw_firing(clock.tid, is_its);
    if (is_its && process->is_ours(fired)) process->admit();
    if (is_its) thread->take(record, *fired, TaskClock::Purpose::young);
  } else if (const auto* change = std::get_if<ThreadSwitched>(&record.news); change && is_its) {
    life->saw_switch(*change, record.ring, record.time_ns);
  }
  if (is_its) young_.check_age(*life);
}

// A clock often starts anew while its thread sleeps, and so at the start of a round of work.
// Periods from a whole octave then still meet all of that.
ClockPlan ProcessTable::varied_plan() {
  ClockPlan plan = context_.plan;
  const double factor = std::exp2(std::uniform_real_distribution(-0.5, 0.5)(random_));
  plan.period_ns = static_cast<std::uint64_t>(static_cast<double>(plan.period_ns) * factor);
  return plan;
}

// That cannot be done for a clock that was inherited, or has been.
void ProcessTable::vary_period(Firings& firings, const ClockTable::Entry& clock, std::size_t ring) {
  if (!firings.wants_new_period(ring)) return;
  const std::uint64_t period_ns = varied_plan().period_ns;
  if (clock.clock.set_period(period_ns, ring))
    firings.saw_new_period(ring, period_ns, monotonic_ns());
}

// A second clock is dear at each switch, and quick switches drift out of step by themselves.
void ProcessTable::tend_stand_in(SampledThread& thread) {
  StandIn& stand_in = thread.stand_in;
  if (!thread.has_entry() || thread.switches_often()) return stand_in.close(clocks_);
  if (has_room_for_stand_ins_ && stand_in.clock() == 0 && stand_in.repeats.may_be_in_step())
    stand_in.open(clocks_, thread.task(), varied_plan());
}

void ProcessTable::take_stand_in(const PerfRecord& record, const ClockTable::Entry& clock) {
  SampledThread* thread = find_thread(record.task);
  const auto* fired = std::get_if<ClockFired>(&record.news);
  if (thread == nullptr || fired == nullptr || thread->stand_in.clock() != clock.number) return;
  StandIn& stand_in = thread->stand_in;
  thread->take(record, *fired, TaskClock::Purpose::stand_in);
  vary_period(stand_in.firings, clock, record.ring);
  stand_in.saw_firing(clocks_, record.time_ns);
}

void ProcessTable::take(const PerfRecord& record) {
  const ClockTable::Entry* clock = clocks_.of_event(record.event_id);
  if (clock == nullptr || record.task.tid == 0) return;
  if (clock->role.purpose == TaskClock::Purpose::young) return take_young(record, *clock);
  if (clock->role.purpose == TaskClock::Purpose::stand_in) return take_stand_in(record, *clock);
  const auto* named = std::get_if<ThreadNamed>(&record.news);
  if (named != nullptr && named->by_exec) return take_exec(record, *named, clock->number);

  const auto* fired = std::get_if<ClockFired>(&record.news);
  const bool is_end = std::holds_alternative<ThreadEnded>(record.news);
  SampledThread* thread = find_thread(record.task);
  // A clock that `exec` starts may fire before that is reported.
  if (thread == nullptr && !is_end && !(fired != nullptr && fired->in_kernel)) {
    thread = adopt(record.task, clock->number);
  }
  if (thread == nullptr || thread->clock() != clock->number) return;
  SampledProcess& process = *find(record.task.pid);
  if (const auto* mapped = std::get_if<CodeMapped>(&record.news))
    return process.saw_mapping(mapped->line);

  if (process.is_ours(fired)) process.admit();
  if (thread->birth.young && clocks_.find(thread->birth.young->clock()) == nullptr)
    thread->outgrow();
  if (fired != nullptr) {
    process.open_if_deferred(*thread);
    thread->take(record, *fired, TaskClock::Purpose::usual);
    if (clocks_.of_thread(record.task.tid) == clock) {
      vary_period(thread->firings(), *clock, record.ring);
    } else if (!thread->birth.young) {
      tend_stand_in(*thread);
    }
  } else if (named != nullptr) {
    thread->rename(named->name);
  } else if (is_end) {
    take_end(process, *thread, record);
  } else if (const auto* born = std::get_if<ThreadBorn>(&record.news)) {
    take_birth(process, *thread, born->child, record.time_ns);
  }
}

void ProcessTable::retire(pid_t pid, std::uint64_t now_ns) {
  SampledProcess* process = find(pid);
  if (process == nullptr || !process->has_ended(now_ns)) return;
  context_.last_end_ns = std::max(context_.last_end_ns, process->ended_ns());
  processes_.erase(pid);
  ended_.push_back(pid);
}

bool ProcessTable::end_round(std::uint64_t now_ns) {
  bool reads_more = false;
  std::vector<pid_t> ending;
  for (const auto& [pid, process] : processes_) {
    if (process->is_ours_by(now_ns)) process->admit();
    reads_more |= process->end_round(now_ns);
    if (!process->has_threads()) ending.push_back(pid);
  }
  for (const pid_t pid : ending) retire(pid, now_ns);
  // The last records of an heir that is still known here may be in a ring.
  std::set<ClockNumber> in_use;
  for (const auto& [pid, process] : processes_) {
    if (const SampledThread* one = ended_.empty() ? nullptr : process->survivor())
      in_use.insert(one->clock());
  }
  for (const pid_t pid : std::exchange(ended_, {})) clocks_.close_deserted_of(pid, in_use);
  young_.tend(now_ns);
  return reads_more;
}

void ProcessTable::checkpoint(std::uint64_t now_ns) {
  std::set<pid_t> living;
  for (const auto& [pid, process] : processes_) {
    process->checkpoint(now_ns);
    for (const auto& [tid, thread] : process->threads()) {
      living.insert(tid);
      thread->stand_in.close_if_idle(clocks_, now_ns);
    }
  }
  clocks_.close_deserted([&](pid_t tid) { return living.contains(tid); });
  std::erase_if(awaiting_, [&](const auto& one) { return clocks_.find(one.second) == nullptr; });
}

}  // namespace callsift
