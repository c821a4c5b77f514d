#include "profiler/recorder/sources/outside/outside_source.hpp"

#include <sys/timerfd.h>

#include <algorithm>
#include <stdexcept>

#include "model/excess.hpp"
#include "model/notes/make_note.hpp"
#include "profiler/os/descriptor_budget.hpp"
#include "profiler/os/kernel_files.hpp"
#include "profiler/recorder/sources/installed_files.hpp"
#include "profiler/recorder/sources/outside/access.hpp"
#include "profiler/recorder/sources/outside/process_table.hpp"
#include "profiler/recorder/sources/walking.hpp"

namespace callsift {
namespace {

constexpr std::uint64_t kSecondNs = 1'000'000'000;

ClockPlan plan_for(Session& session, std::size_t ring_size) {
  const RecordSettings& settings = session.settings();
  const std::uint64_t wanted_ns = session.sink().calibration.facts().period_ns;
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
    session.sink().journal.note(make_note("rate_lowered", rate, wanted, why));
  }
  session.sink().run.frequency_hz = std::max(session.sink().run.frequency_hz, rate);
  const std::uint64_t period_ns = period_out_of_step(kSecondNs / rate);
  if (settings.stacks && !has_libunwind()) {
    session.sink().journal.note(make_note("no_libunwind", "callsift", libunwind_path()));
  }
  const std::uint32_t copy_size = settings.stacks ? copy_size_for(ring_size, kSecondNs / rate) : 0;
  return {period_ns, copy_size, may_sample_kernel(), settings.kernel};
}

}  // namespace

struct OutsideSource::Perf {
  Perf(Session& session, const Source& source, bool leaves_to_agent)
      : context{session, source, leaves_to_agent, plan_for(session, rings.ring_size()),
                rings.rings().size()} {}

  PerfRings rings;
  OutsideContext context;
  ProcessTable table{context, rings};
  Descriptor alarm{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
  std::uint64_t full_ns = 0;  // summed over the rings
  std::uint64_t last_full_ns = 0;
  std::uint64_t clocked_ns = 0;  // while sampling
};

OutsideSource::OutsideSource(Session& session, bool leaves_to_agent)
    : session_(session), leaves_to_agent_(leaves_to_agent) {}

OutsideSource::~OutsideSource() = default;

OutsideSource::Perf& OutsideSource::perf() {
  if (perf_) return *perf_;
  if (const std::optional<std::string>& why = perf_refusal()) throw std::runtime_error(*why);
  allow_all_descriptors();
  perf_ = std::make_unique<Perf>(session_, *this, leaves_to_agent_);
  session_.sink().calibration.show_small_remainders();
  if (session_.settings().sharing)
    session_.sink().journal.note(make_note("no_registers_from_outside"));
  if (session_.settings().kernel) perf_->context.kernel.read_symbols();
  return *perf_;
}

void OutsideSource::attach(pid_t pid) { perf().table.attach(pid); }

void OutsideSource::await_exec(Task task) { perf().table.await_exec(task); }

bool OutsideSource::has(pid_t pid) const { return perf_ && perf_->table.find(pid) != nullptr; }

bool OutsideSource::has_processes() const { return perf_ && !perf_->table.processes().empty(); }

std::uint64_t OutsideSource::last_end_ns() const { return perf_ ? perf_->context.last_end_ns : 0; }

// The sooner a deep stack's callers are read, the likelier they are to be still there. The gaps are
// random, so as not to fall in step with the program.
void OutsideSource::set_alarm(std::uint64_t now_ns) {
  itimerspec next{};
  if (now_ns < prompt_until_ns_)
    next.it_value.tv_nsec = std::uniform_int_distribution(500'000, 2'500'000)(random_);
  timerfd_settime(perf_->alarm.get(), 0, &next, nullptr);
}

void OutsideSource::drain() {
  // Admitting a process asks the other sources, which may ask us.
  if (!perf_ || !session_.has_begun() || std::exchange(is_draining_, true)) return;
  ProcessTable& table = perf_->table;
  const std::uint64_t now_ns = perf_->context.drained_ns = monotonic_ns();
  const std::uint64_t full_ns = perf_->rings.gather(now_ns, perf_->context.plan.largest_sample());
  if (full_ns != 0 && perf_->context.mode == Mode::sampling) {
    perf_->context.lost_ns += full_ns;
    perf_->full_ns += full_ns;
    perf_->last_full_ns = now_ns;
  }
  // By then every thread that is left has been read.
  if (now_ns > perf_->last_full_ns + kSecondNs) perf_->context.lost_ns = 0;
  perf_->rings.drain([&](const PerfRecord& record) { table.take(record); });
  if (full_ns != 0) {
    for (const auto& [pid, process] : table.processes()) process->find_code();
  }
  if (table.end_round(now_ns)) prompt_until_ns_ = now_ns + kSecondNs / 4;
  set_alarm(now_ns);
  is_draining_ = false;
}

// Whole processes may have come and gone unheard. The clocks have counted their time all the same.
void OutsideSource::show_losses(std::uint64_t now_ns) {
  const OutsideContext& context = perf_->context;
  constexpr std::uint64_t kWorthShowingNs = 20'000'000;
  if (perf_->full_ns < kWorthShowingNs || context.cpu_ns == 0 ||
      session_.settings().selects_process)
    return;
  // With an agent they count its programs too, and what is missing shows as the run's remainder.
  const std::uint64_t lost_ns =
      leaves_to_agent_ ? 0 : std::min(excess(perf_->clocked_ns, context.cpu_ns), perf_->full_ns);
  if (lost_ns == 0) return;
  context.sink.journal.add({.time_ns = std::min(now_ns, perf_->last_full_ns),
                            .weight = lost_ns,
                            .thread = 0,
                            .stack = context.sink.journal.label(kLostLabel),
                            .count = 0,
                            .end = StackEnd::not_walked});
  context.sink.calibration.leave_out(lost_ns);
}

void OutsideSource::set_mode(Mode mode, std::uint64_t now_ns) {
  if (!perf_) return;
  OutsideContext& context = perf_->context;
  const Mode before = context.mode;
  // A program that is sampled from its start may be over before its records are first read.
  if (context.drained_ns == 0 && mode == Mode::sampling) context.mode = mode;
  drain();
  context.mode = mode;
  if (mode == Mode::sampling) perf_->clocked_ns -= perf_->table.clocked_ns();
  if (before == Mode::sampling) perf_->clocked_ns += perf_->table.clocked_ns();
  for (const auto& [pid, process] : perf_->table.processes()) process->set_mode(now_ns);
  if (mode != Mode::finished) return;
  context.kernel.checkpoint();
  show_losses(now_ns);
  if (50 * context.unplaced_kernel_ns > context.cpu_ns) {
    context.sink.journal.note(make_note("kernel_time_unplaced"));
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
  const bool has_rung = alarm != polled.end() && alarm->revents != 0;
  if (has_rung || perf_->rings.is_any_readable(polled)) drain();
}

void OutsideSource::add_watched(std::vector<WatchedProcess*>& watched) {
  if (!perf_) return;
  for (const auto& [pid, process] : perf_->table.processes()) {
    if (WatchedProcess* one = process->watched()) watched.push_back(one);
  }
}

void OutsideSource::checkpoint(std::uint64_t now_ns) {
  if (!perf_) return;
  drain();
  perf_->table.checkpoint(now_ns);
  perf_->context.kernel.checkpoint();
}

std::optional<ThreadCounters> OutsideSource::end_at_exec(pid_t pid) {
  drain();
  return has(pid) ? perf_->table.find(pid)->leave_to_agent() : std::nullopt;
}

void OutsideSource::add_processes(std::vector<const Process*>& all) const {
  if (!perf_) return;
  for (const auto& [pid, process] : perf_->table.processes()) {
    if (process->is_ours() && process->has_threads()) all.push_back(&process->process());
  }
}

}  // namespace callsift
