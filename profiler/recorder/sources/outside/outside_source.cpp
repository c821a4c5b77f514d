#include "profiler/recorder/sources/outside/outside_source.hpp"

#include <fmt/format.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <set>
#include <system_error>

#include "model/notes/make_note.hpp"
#include "profiler/os/descriptor_budget.hpp"
#include "profiler/os/kernel_files.hpp"
#include "profiler/os/live_thread.hpp"
#include "profiler/recorder/sources/installed_files.hpp"
#include "profiler/recorder/sources/outside/access.hpp"
#include "profiler/recorder/sources/walking.hpp"

namespace callsift {
namespace {

using Role = TaskClock::Role;

constexpr std::uint64_t kSecondNs = 1'000'000'000;

ClockPlan plan_for(OutsideContext& context, std::size_t ring_size) {
  const RecordSettings& settings = context.session.settings();
  const std::uint64_t wanted_ns = context.sink.calibration.facts().period_ns;
  const auto wanted = static_cast<std::uint32_t>((kSecondNs + wanted_ns / 2) / wanted_ns);
  // The kernel stops a clock that reaches its limit, and clocks for the young are a little quicker.
  const std::vector<int> limit =
      numbers_in(kernel_file("/proc/sys/kernel/perf_event_max_sample_rate"));
  const std::uint32_t by_kernel = limit.empty() ? wanted : std::max(limit.front() * 3 / 4, 1);
  const std::uint32_t by_memory = highest_rate(ring_size, settings.stacks);
  const std::uint32_t rate = std::min({wanted, by_kernel, by_memory});
  if (rate < wanted) {
    const Note why =
        rate == by_memory ? make_note("little_locked_memory") : make_note("kernel_limits_rate");
    context.sink.journal.note(make_note("rate_lowered", rate, wanted, why));
  }
  context.sink.run.frequency_hz = std::max(context.sink.run.frequency_hz, rate);
  const std::uint64_t period_ns = period_out_of_step(kSecondNs / rate);
  if (settings.stacks && !has_libunwind()) {
    context.sink.journal.note(
        make_note("no_libunwind", context.session.root().name, libunwind_path()));
  }
  const std::uint32_t copy_size = settings.stacks ? copy_size_for(ring_size, kSecondNs / rate) : 0;
  return {period_ns, copy_size, may_sample_kernel(), settings.kernel};
}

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

OutsideSource::Perf::Perf(OutsideContext& context)
    : young(clocks, context.plan = plan_for(context, rings.ring_size()), rings.ring_size()),
      alarm(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
  context.cpus = rings.rings().size();
  periods = periods_round(context.plan.period_ns);
}

OutsideSource::OutsideSource(Session& session, bool leaves_to_agent)
    : session_(session), leaves_to_agent_(leaves_to_agent) {}

OutsideSource::~OutsideSource() = default;

OutsideSource::Perf& OutsideSource::perf() {
  if (perf_) return *perf_;
  if (const std::optional<std::string>& refusal = perf_refusal())
    throw std::runtime_error(*refusal);
  allow_all_descriptors();
  if (!context_) context_ = std::make_unique<OutsideContext>(session_, leaves_to_agent_);
  context_->mode = session_.mode();
  if (session_.settings().kernel) context_->kernel.read_symbols();
  perf_ = std::make_unique<Perf>(*context_);
  return *perf_;
}

SampledProcess* OutsideSource::find(pid_t pid) const {
  const auto found = processes_.find(pid);
  return found != processes_.end() ? found->second.get() : nullptr;
}

// A thread that is born meanwhile may have inherited a clock, a part of one, or none.
void OutsideSource::attach(pid_t pid) {
  constexpr int kMostPasses = 4;
  ClockTable& clocks = perf().clocks;
  drain();
  if (SampledProcess* known = find(pid)) return known->admit(*this);
  auto process = std::make_unique<SampledProcess>(*context_, pid);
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
        if (unclocked == 0) clock = clocks.open({pid, tid}, context_->plan, Role::usual);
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
    context_->sink.journal.note(make_note(
        "threads_without_clock", process->process().name, unclocked, clocked + unclocked,
        failure.message(), note_if(lacks_descriptors, "raise_open_files", context_->cpus + 1)));
  }
  process->find_code();
  processes_[pid] = std::move(process);
}

void OutsideSource::await_exec(Task task) {
  ClockTable& clocks = perf().clocks;
  drain();
  const SampledProcess* process = find(task.pid);
  if (process != nullptr && process->thread(task.tid) != nullptr) return;
  const ClockTable::Entry* earlier = clocks.of_thread(task.tid);
  if (earlier != nullptr && !earlier->clock.is_deserted()) return;
  clocks.open(task, context_->plan, Role::after_exec);
}

// Its birth came before its parent's clock had a ring, or met a full one.
SampledThread* OutsideSource::adopt(Task task, ClockNumber clock) {
  const std::optional<TaskState> state = read_state(task);
  if (!state || state->is_zombie) return nullptr;
  std::unique_ptr<SampledProcess>& process = processes_[task.pid];
  const bool is_new = !process;
  if (is_new) process = std::make_unique<SampledProcess>(*context_, task.pid);
  SampledThread& thread = process->add_thread(task, thread_name(task), clock);
  if (is_new) process->find_code();
  return &thread;
}

void OutsideSource::take_exec(const PerfRecord& record, const ThreadNamed& named,
                              ClockNumber clock) {
  SampledProcess* earlier = find(record.task.pid);
  if (const SampledThread* survivor = earlier != nullptr ? earlier->survivor() : nullptr) {
    if (survivor->clock() != clock || record.time_ns < earlier->began_ns()) return;
    if (earlier->is_ours()) earlier->admit(*this);
  } else if (earlier != nullptr) {
    retire(record.task.pid, UINT64_MAX);
    earlier = nullptr;
  }
  auto next = std::make_unique<SampledProcess>(*context_, record, named.name, earlier, clock);
  processes_[record.task.pid] = std::move(next);
}

void OutsideSource::take_birth(SampledProcess& process, const SampledThread& parent, Task child,
                               std::uint64_t time_ns) {
  SampledThread::Birth birth{time_ns, parent.task().tid,
                             perf_->young.life_from(parent.task().tid, time_ns)};
  if (!birth.young && parent.birth.young) {
    birth.parent = parent.birth.parent;
    birth.young.emplace(parent.birth.young->clock(), parent.birth.young->period_ns(), time_ns);
  }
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
  if (forked.is_ours()) forked.admit(*this);
}

void OutsideSource::take_end(SampledProcess& process, SampledThread& thread,
                             const PerfRecord& record) {
  SampledThread::Birth& birth = thread.birth;
  if (birth.young) birth.young->saw_running(record.ring, record.time_ns);
  if (birth.time_ns != 0 && thread.has_entry()) {
    perf_->young.saw_end(
        birth.parent,
        birth.young ? birth.young->counters().running_ns : record.time_ns - birth.time_ns,
        record.time_ns);
  }
  std::optional<std::uint64_t> cpu_ns;
  if (const ClockTable::Entry* own = perf_->clocks.of_thread(record.task.tid)) {
    if (const auto since_ns = own->clock.own_cpu_ns()) cpu_ns = own->cpu_before_ns + *since_ns;
    perf_->clocks.forget_thread(record.task.tid);
  }
  process.end_thread(record.task.tid, record.time_ns, cpu_ns);
}

void OutsideSource::take_young(const PerfRecord& record, const ClockTable::Entry& clock) {
  SampledProcess* process = find(record.task.pid);
  SampledThread* thread = process != nullptr ? process->thread(record.task.tid) : nullptr;
  YoungLife* life = thread != nullptr && thread->birth.young ? &*thread->birth.young : nullptr;
  const bool is_its = life != nullptr && life->clock() == clock.number;
  if (const auto* fired = std::get_if<ClockFired>(&record.news)) {
    perf_->young.saw_firing(clock.tid, is_its);
    if (is_its && process->is_ours(fired)) process->admit(*this);
    if (is_its) thread->take(record, *fired, true);
  } else if (const auto* change = std::get_if<ThreadSwitched>(&record.news); change && is_its) {
    life->saw_switch(*change, record.ring, record.time_ns);
  }
  if (is_its) perf_->young.check_age(clock.tid, *life);
}

// That cannot be done for a clock that was inherited.
void OutsideSource::vary_period(SampledThread& thread, const ClockTable::Entry& clock,
                                std::size_t ring) {
  if (!thread.firings().wants_new_period(ring) || perf_->clocks.of_thread(clock.tid) != &clock)
    return;
  const std::uint64_t period_ns = perf_->periods.at(random_() % perf_->periods.size());
  if (clock.clock.set_period(period_ns, ring))
    thread.firings().saw_new_period(ring, period_ns, monotonic_ns());
}

void OutsideSource::take(const PerfRecord& record) {
  const ClockTable::Entry* clock = perf_->clocks.of_event(record.event_id);
  if (clock == nullptr || record.task.tid == 0) return;
  if (clock->role == Role::for_young) return take_young(record, *clock);
  const auto* named = std::get_if<ThreadNamed>(&record.news);
  if (named != nullptr && named->by_exec) return take_exec(record, *named, clock->number);

  const auto* fired = std::get_if<ClockFired>(&record.news);
  const bool is_end = std::holds_alternative<ThreadEnded>(record.news);
  SampledThread* thread =
      has(record.task.pid) ? find(record.task.pid)->thread(record.task.tid) : nullptr;
  // A clock that `exec` starts may fire before that is reported.
  if (thread == nullptr && !is_end && !(fired != nullptr && fired->in_kernel)) {
    thread = adopt(record.task, clock->number);
  }
  if (thread == nullptr || thread->clock() != clock->number) return;
  SampledProcess& process = *find(record.task.pid);
  if (const auto* mapped = std::get_if<CodeMapped>(&record.news))
    return process.saw_mapping(mapped->line);

  if (process.is_ours(fired)) process.admit(*this);
  if (thread->birth.young && perf_->clocks.find(thread->birth.young->clock()) == nullptr)
    thread->outgrow();
  if (fired != nullptr) {
    thread->take(record, *fired, false);
    if (clock->tid == record.task.tid) vary_period(*thread, *clock, record.ring);
  } else if (named != nullptr) {
    thread->rename(named->name);
  } else if (is_end) {
    take_end(process, *thread, record);
  } else if (const auto* born = std::get_if<ThreadBorn>(&record.news)) {
    take_birth(process, *thread, born->child, record.time_ns);
  }
}

void OutsideSource::retire(pid_t pid, std::uint64_t now_ns) {
  SampledProcess* process = find(pid);
  if (process == nullptr || !process->has_ended(now_ns)) return;
  last_end_ns_ = std::max(last_end_ns_, process->ended_ns());
  processes_.erase(pid);
}

void OutsideSource::end_round(std::uint64_t now_ns) {
  constexpr long kPromptNs = 1'500'000;
  bool is_deep = false;
  std::vector<pid_t> ending;
  for (const auto& [pid, process] : processes_) {
    if (process->is_ours_by(now_ns)) process->admit(*this);
    is_deep |= process->end_round(now_ns);
    if (!process->has_threads()) ending.push_back(pid);
  }
  for (const pid_t pid : ending) retire(pid, now_ns);
  perf_->young.tend(now_ns);

  // The sooner a deep stack's callers are read, the likelier they are to be still there. The gaps
  // are random, so as not to fall in step with the program.
  if (is_deep) prompt_until_ns_ = now_ns + kSecondNs / 4;
  itimerspec next{};
  if (now_ns < prompt_until_ns_)
    next.it_value.tv_nsec =
        std::uniform_int_distribution(kPromptNs / 3, kPromptNs * 5 / 3)(random_);
  timerfd_settime(perf_->alarm.get(), 0, &next, nullptr);
}

void OutsideSource::drain() {
  // Admitting a process asks the other sources, which ask us.
  if (!perf_ || std::exchange(is_draining_, true)) return;
  const std::uint64_t now_ns = context_->drained_ns = monotonic_ns();
  const std::uint64_t full_ns =
      perf_->rings.drain(now_ns, [this](const PerfRecord& record) { take(record); });
  if (full_ns != 0) {
    context_->lost_ns += full_ns;
    for (const auto& [pid, process] : processes_) process->find_code();
  }
  end_round(now_ns);
  is_draining_ = false;
}

void OutsideSource::set_mode(Mode mode, std::uint64_t now_ns) {
  if (!perf_) return;
  drain();
  context_->mode = mode;
  for (const auto& [pid, process] : processes_) process->set_mode(now_ns);
  if (mode != Mode::finished) return;
  context_->kernel.checkpoint();
  if (50 * context_->unplaced_kernel_ns > context_->cpu_ns) {
    context_->sink.journal.note(make_note("kernel_time_unplaced"));
  }
  perf_.reset();
}

void OutsideSource::add_descriptors(std::vector<pollfd>& watched) const {
  if (!perf_) return;
  perf_->rings.add_descriptors(watched);
  watched.push_back({perf_->alarm.get(), POLLIN});
}

void OutsideSource::serve(std::span<const pollfd> polled) {
  if (!perf_) return;
  const auto alarm = std::ranges::find(polled, perf_->alarm.get(), &pollfd::fd);
  if ((alarm != polled.end() && alarm->revents != 0) || perf_->rings.is_any_readable(polled))
    drain();
}

void OutsideSource::add_watched(std::vector<WatchedProcess*>& watched) {
  for (const auto& [pid, process] : processes_) {
    if (WatchedProcess* one = process->watched()) watched.push_back(one);
  }
}

void OutsideSource::checkpoint(std::uint64_t now_ns) {
  if (!perf_) return;
  drain();
  std::set<pid_t> living;
  for (const auto& [pid, process] : processes_) {
    process->checkpoint(now_ns);
    process->add_threads(living);
  }
  context_->lost_ns = 0;
  context_->kernel.checkpoint();
  perf_->clocks.close_deserted([&](pid_t tid) { return living.contains(tid); });
}

std::optional<ThreadCounters> OutsideSource::end_at_exec(pid_t pid) {
  drain();
  SampledProcess* process = find(pid);
  return process != nullptr ? process->leave_to_agent() : std::nullopt;
}

void OutsideSource::add_processes(std::vector<const Process*>& all) const {
  for (const auto& [pid, process] : processes_) {
    if (process->is_ours() && process->has_threads()) all.push_back(&process->process());
  }
}

}  // namespace callsift
