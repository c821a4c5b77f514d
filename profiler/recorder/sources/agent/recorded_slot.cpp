#include "profiler/recorder/sources/agent/recorded_slot.hpp"

#include <cstring>

#include "profiler/recorder/sources/agent/agent_memory.hpp"

namespace callsift {
namespace {

using protocol::CpuSource;

ThreadCounters counters_in(const protocol::ThreadCounts& counts) {
  return {counts.time_ns, counts.cpu_ns, 0, counts.voluntary_switches, counts.involuntary_switches};
}

}  // namespace

TimedCall RecordedSlot::timed_call() const {
  const std::uint64_t id = slot_.call_id;
  if (id == 0) return {};
  TimedCall call{id,
                 slot_.call_function,
                 slot_.call_object,
                 kind_of(static_cast<protocol::WaitKind>(slot_.call_kind.load())),
                 id > read_time_stamp(),
                 slot_.call_key};
  if (is_channel(call.kind)) {
    call.name = [this, channel = call.object] { return process_.channels.name_of(channel); };
  }
  if (call.kind == WaitKind::file_lock) call.holder = process_.shared->holder_of(call.key);
  return call;
}

void RecordedSlot::open(const ThreadCounters& first, std::uint64_t sampled_from_ns,
                        std::string name) {
  Thread thread{.process = process_.space.id(),
                .tid = static_cast<std::uint32_t>(tid_ != 0 ? tid_ : own_tid_),
                .name = std::move(name)};
  entry_ = std::make_unique<ThreadEntry>(sink_, std::move(thread), first, sampled_from_ns);
  if (process_.shared != nullptr) {
    if (!loop_) loop_ = std::make_unique<LoopWatch>(sink_.journal, process_.shared->clock, slot_);
    const InsideView inside{[this] { return timed_call(); },
                            [this] { return process_.regions.current_path(slot_); },
                            [this](WaitReader& reader, const auto& look) {
                              return team_.look(slot_.membership, task(), reader, look);
                            }};
    watch_ = std::make_unique<ThreadWatch>(sink_, *entry_, task(), own_tid_, inside);
  }
  entry_->cpu_tally().first_cpu_ns = sampled_from_ns;
  entry_->cpu_tally().has_timer = has_timer_;
  entry_->cpu_tally().has_clock = has_perf_clock_;
  last_futex_wait_ = {};
  last_thread_ = entry_->id();
}

void RecordedSlot::close(bool is_whole, std::uint64_t own_ns) {
  take_losses();
  entry_->saw_own_time(excess(own_ns, own_at_open_ns_));
  if (watch_) watch_->timeline().close(process_.space.process().name);
  if (watch_) loop_->write_counts(entry_->id());
  entry_->close(is_whole);
  watch_.reset();
  entry_.reset();
}

void RecordedSlot::begin_entry() {
  if (entry_ || own_tid_ == 0) return;
  own_at_open_ns_ = slot_.handler_ns;
  const std::optional<ThreadCounters> counters = read_counters(task());
  if (counters) open(*counters, counters->running_ns, thread_name(task()));
}

void RecordedSlot::end_entry(std::uint64_t now_ns, bool is_sampled) {
  if (!entry_) return;
  if (watch_) watch_->end_looks(now_ns, true);
  if (watch_ && is_sampled && process_.header.has_succeeded == 0)
    loop_->add_unfinished_turn(entry_->id(), now_ns);
  // After `exec`, the counts hold the loading of the next program, which no timer covered.
  const std::optional<ThreadCounters> counters = is_sampled ? read_counters(task()) : std::nullopt;
  if (counters) {
    entry_->saw_counters(*counters);
    entry_->rename(thread_name(task()));
  } else if (!sink_.run.switches) {
    entry_->extend_life(now_ns);
  }
  if (process_.header.regions.is_paused != 0) entry_->end_paused();
  const std::uint64_t life_ns = excess(now_ns, entry_->start_ns());
  add_label(kUnsampledLabel, std::min(slot_.skipped_cpu_ns.exchange(0), life_ns), now_ns);
  close(counters.has_value(), slot_.handler_ns);
}

void RecordedSlot::on_thread_start(const protocol::ThreadRecord& record) {
  const protocol::ThreadCounts& counts = record.counts;
  end_entry(counts.time_ns, false);
  team_.set_callers(protocol::TeamCallers::Level::none, {});
  own_tid_ = static_cast<pid_t>(record.tid);
  own_at_open_ns_ = record.own_ns;
  has_timer_ = record.has_timer != 0;
  has_perf_clock_ = record.has_perf_clock != 0;
  tid_ = process_.own_pid == process_.space.pid() ? own_tid_
                                                  : find_thread(process_.space.pid(), own_tid_);
  if (!process_.is_recording) return;
  const bool is_main = own_tid_ == process_.own_pid;
  const std::uint64_t born_ns =
      std::clamp(record.born_ns, sink_.journal.origin_ns(), monotonic_ns());
  // It may have waited for its creator to open its clocks.
  const ThreadCounters at_birth{.time_ns = born_ns,
                                .voluntary_switches = counts.voluntary_switches};
  open(is_main ? process_.main_thread_start : at_birth, counts.cpu_ns, text_in(record.name));
  if (edge_ && is_main) {
    const std::uint64_t start_ns = edge_->record.cpu_ns - process_.main_thread_start.running_ns;
    constexpr std::uint64_t kSurelyLoadingNs = 10'000'000;
    const bool is_in_doubt = process_.may_follow_unseen_program && start_ns > kSurelyLoadingNs;
    if (!is_in_doubt && start_ns <= std::min(edge_->record.most_ns, counts.cpu_ns)) {
      add_edge(start_ns, edge_->record.time_ns);
    }
  }
  edge_.reset();
  if (is_main || !sink_.run.switches) return;
  // Until its first instruction, a new thread only waits for a CPU.
  entry_->saw_exit(counters_in(counts), false);
}

void RecordedSlot::take(const protocol::ThreadRecord& record) {
  if (record.header.type == protocol::RecordType::thread_start) return on_thread_start(record);
  own_tid_ = 0;
  if (!entry_) return;
  if (!watch_ && tid_ == process_.space.pid()) read_time_runnable();  // it outlasts its end
  take_last_counts(record.counts);
  entry_->bound_unplaced_switches(record.room_between_calls);
  entry_->rename(text_in(record.name));
  if (record.is_paused != 0) entry_->end_paused();
  close(true, record.own_ns);
}

void RecordedSlot::take(const protocol::CpuSample& record) {
  if (!entry_) return;
  const PlacedStack place = team_.of_sample(stack_.enter());
  if (watch_) watch_->saw_running(place, record.time_ns);
  if (record.probe_cycles != 0) probe_cycles_ = record.probe_cycles;
  sink_.speed.add(record.weight_ns, probe_cycles_);
  CpuTally& tally = entry_->cpu_tally();
  const bool is_of_tick = record.source <= CpuSource::kernel_tick;
  Sample sample{.time_ns = record.time_ns,
                .weight = record.weight_ns,
                .stack = place.stack,
                .end = place.end,
                .in_kernel = record.source == CpuSource::kernel_tick,
                .region = process_.regions.path(record.region_path)};
  // Each tick of a long system call found it there.
  const std::uint64_t grain = sink_.calibration.tick_grain_ns();
  if (is_of_tick && record.stands_for_skipped == 0 && sample.weight > grain) sample.grain = grain;
  entry_->add(sample);
  if (record.source == CpuSource::young_perf_clock) tally.young_variance += variance_of(sample);
  if (!is_of_tick && record.was_blocked != 0) tally.held_ns += static_cast<double>(sample.weight);
  if (is_of_tick && !has_perf_clock_) {
    tally.rhythm.place_last(stack_.caller(), stack_.stopped_in_vdso() && !sample.in_kernel);
  }
  if (registers_ && registers_->time_ns == record.time_ns) {
    process_.accesses.add(*registers_, entry_->id(), record.weight_ns);
  }
  entry_->saw_tick(record.cpu_ns, record.time_ns, false);
}

void RecordedSlot::take(const protocol::TeamCallers& record) {
  const bool has_stack = record.level != protocol::TeamCallers::Level::none;
  team_.set_callers(record.level, has_stack ? stack_.enter() : PlacedStack{});
}

void RecordedSlot::take(const protocol::EdgeCpu& record) {
  if (!process_.is_recording) return;
  edge_ = {record, stack_.enter()};
}

// Not through the entry, which makes samples agree with the time for which the clocks ran.
void RecordedSlot::add_edge(std::uint64_t weight_ns, std::uint64_t time_ns) {
  if (weight_ns == 0 || last_thread_ == kNone) return;
  sink_.journal.add({.time_ns = time_ns,
                     .weight = weight_ns,
                     .thread = last_thread_,
                     .stack = edge_->place.stack,
                     .count = 0,
                     .end = edge_->place.end,
                     .in_kernel = edge_->record.kind == protocol::EdgeCpu::Kind::exit});
  sink_.calibration.leave_out(weight_ns);
}

// Its clock can be read only until its parent has waited for it.
void RecordedSlot::add_time_in_exit() {
  clockid_t clock{};
  if (!edge_ || edge_->record.kind != protocol::EdgeCpu::Kind::exit ||
      process_.header.regions.is_paused != 0 ||
      clock_getcpuclockid(process_.space.pid(), &clock) != 0) {
    return;
  }
  const std::uint64_t cpu_ns = read_clock(clock);
  add_edge(excess(cpu_ns, edge_->record.cpu_ns), monotonic_ns());
}

void RecordedSlot::take_last_counts(const protocol::ThreadCounts& counts) {
  const bool was_blocked = !watch_ || watch_->wait() != nullptr;
  if (watch_) watch_->end_looks(counts.time_ns, false);
  entry_->saw_exit(counters_in(counts), was_blocked);
}

void RecordedSlot::end_at_exec(const protocol::ThreadCounts& counts) {
  if (!entry_) return;
  take_last_counts(counts);
  if (process_.header.regions.is_paused != 0) entry_->end_paused();
  close(true, slot_.handler_ns);
}

void RecordedSlot::take(const protocol::UnseenCpu& record) {
  if (!entry_) return;
  const RegionPathId region = process_.regions.path(record.region_path);
  if (region != kPausedRegion) {
    add_label(kUnsampledLabel, record.weight_ns, record.time_ns, region,
              record.source == CpuSource::kernel_tick);
  }
  entry_->saw_tick(record.cpu_ns, record.time_ns, region == kPausedRegion);
}

void RecordedSlot::take(const protocol::Tick& record) {
  has_perf_clock_ = record.has_perf_clock != 0;
  if (!entry_) return;
  entry_->cpu_tally().add({record.time_ns, record.weight_ns, record.cpu_ns, record.sleeps,
                           record.in_kernel != 0, has_perf_clock_, record.reading_phase});
  entry_->saw_tick(record.cpu_ns, record.time_ns, record.region_path == protocol::kPausedPath);
}

void RecordedSlot::take(const protocol::CallSample& record) {
  if (!watch_) return;
  const auto [stack, end] = team_.of_wait(stack_.enter());
  Sample sample{.time_ns = record.time_ns,
                .stack = stack,
                .end = end,
                .region = process_.regions.path(record.region_path)};
  const auto with = [&](State state, std::uint64_t weight, protocol::WaitKind kind = {},
                        std::uint64_t address = 0, std::uint64_t key = 0) {
    sample.state = state;
    sample.weight = weight;
    sample.object = weight != 0 ? process_.wait_object(kind, address, key) : kNone;
    sample.cause = state == State::blocked ? static_cast<Cause>(record.cause) : Cause::unknown;
    if (state == State::waking && record.had_taken != 0) sample.cause = Cause::thread;
    return sample;
  };
  const auto on_object = [&](State state, std::uint64_t weight) {
    return with(state, weight, record.kind, record.object, record.key);
  };
  // The call may have begun before the recording did.
  const std::uint64_t since_ns = record.is_long != 0 ? entry_->start_ns() : 0;
  const std::uint64_t waited_ns = std::min(record.waited_ns, excess(record.time_ns, since_ns));
  const Sample wait = on_object(State::blocked, waited_ns);
  entry_->saw_wait(waited_ns);
  if (record.kind == protocol::WaitKind::futex && waited_ns != 0) last_futex_wait_ = wait;
  if (record.is_long != 0 && record.call_id != 0) {
    watch_->take_long_wait(record.call_id, wait);
  } else {
    watch_->timeline().add_short(wait, record.voluntary_switches);
  }
  entry_->add(on_object(State::voluntary_switches, record.voluntary_switches));
  entry_->add(on_object(State::io_calls, record.io_calls));
  entry_->add(on_object(State::io_bytes, record.io_bytes));
  entry_->add(with(State::runnable, record.preempted_ns));
  entry_->add(with(State::involuntary_switches, record.involuntary_switches));

  // Its waiters time out and begin again, which hides most of their wait from a release.
  if (process_.space.is_gil(record.released_object)) return;
  // If this thread was in the same queue, it did not hold the lock for all that time.
  const std::uint64_t asleep_ns =
      record.released_kind != protocol::WaitKind::futex
          ? 0
          : std::min({last_futex_wait_.weight, record.released_ns,
                      excess(last_futex_wait_.time_ns + record.released_ns, record.time_ns)});
  for (const std::uint64_t part_ns : {record.released_ns - asleep_ns, asleep_ns}) {
    entry_->add(with(State::waking, part_ns, record.released_kind, record.released_object,
                     record.released_key));
    sample.in_kernel = true;
  }
}

void RecordedSlot::take(const protocol::Link& record) {
  if (!watch_) return;
  using protocol::Baton;
  CounterClock& clock = process_.shared->clock;
  const std::uint64_t delay = record.travel & ((std::uint64_t{1} << Baton::kDelayBits) - 1);
  const std::uint64_t time_ns = clock.time_ns(record.resumed_at);
  watch_->add_link({.time_ns = std::max(time_ns, std::min(record.resumed_ns, monotonic_ns())),
                    .began_ns = clock.time_ns(record.began_at),
                    .from_ns = clock.time_ns(record.left_at),
                    .delay_ns = clock.length_ns(delay),
                    .thread = entry_->id(),
                    .hand_overs = static_cast<std::uint32_t>(record.travel >> Baton::kDelayBits),
                    .kind = static_cast<LinkKind>(record.kind)},
                   record.from);
}

void RecordedSlot::take(const protocol::Turn& record) {
  if (watch_) loop_->add_long_turn(entry_->id(), record);
}

void RecordedSlot::add_label(std::string_view label, std::uint64_t weight_ns, std::uint64_t time_ns,
                             RegionPathId region, bool in_kernel) {
  entry_->add({.time_ns = time_ns,
               .weight = weight_ns,
               .stack = sink_.journal.label(label),
               .end = StackEnd::not_walked,
               .in_kernel = in_kernel,
               .region = region,
               .grain = std::min(weight_ns, sink_.calibration.tick_grain_ns())});
}

// Even without switches, a program that waited must be told from one that was kept off the CPU.
void RecordedSlot::read_time_runnable() {
  if (const auto schedule = read_schedule(open_task_file(task(), "schedstat"))) {
    entry_->saw_runnable(schedule->runnable_ns);
  }
}

void RecordedSlot::take_losses() {
  const std::uint64_t before = std::exchange(lost_ns_, slot_.lost_cpu_ns);
  if (!entry_ || lost_ns_ <= before) return;
  const std::uint64_t now_ns = monotonic_ns();
  add_label(kLostLabel, std::min(lost_ns_ - before, now_ns - entry_->start_ns()), now_ns);
}

void RecordedSlot::drain() {
  if (!ring_.has_news()) return;
  AddressSpace& space = process_.space;

  ring_.drain([&](const RingRecord& any, std::span<const unwinder::Frame> added) {
    std::visit(
        [&](const auto& record) {
          if constexpr (requires { record.stack; })
            stack_.change(record.stack, added, ring_.copy());
          take(record);
        },
        any);
  });
  take_losses();
  if (ring_.is_damaged()) {
    sink_.journal.note(space.process(), make_note("ring_overwritten", space.process().name));
  }
}

void RecordedSlot::checkpoint(std::uint64_t now_ns) {
  if (!entry_) return;
  const bool has_run = entry_->has_news();
  if (has_run) entry_->rename(thread_name(task()));
  if (has_run && !watch_) read_time_runnable();
  if (watch_) watch_->checkpoint(now_ns);
  if (watch_ && has_run) loop_->write_counts(entry_->id());
  if (entry_->has_news()) entry_->write_entry();
}

}  // namespace callsift
