#include "profiler/recorder/sources/agent/recorded_slot.hpp"

#include <fmt/format.h>

#include <cstring>

namespace callsift {
namespace {

using protocol::CpuSource;

std::string name_in(const protocol::ThreadRecord& record) {
  return {record.name.data(), strnlen(record.name.data(), record.name.size())};
}

}  // namespace

void RecordedSlot::open(const Books& first, std::uint64_t sampled_from_ns, std::string name) {
  Thread thread{.process = process_.space.id(),
                .tid = static_cast<std::uint32_t>(tid_ != 0 ? tid_ : own_tid_),
                .name = std::move(name)};
  entry_ = std::make_unique<Entry>(
      Entry{ThreadLedger(process_.journal, std::move(thread), first, sampled_from_ns)});
  if (process_.switches) {
    entry_->watch = std::make_unique<ThreadWatch>(process_.journal, entry_->ledger, task(), slot_,
                                                  process_.regions, process_.waits);
  }
  entry_->ledger.cpu_tally().first_cpu_ns = sampled_from_ns;
  entry_->ledger.cpu_tally().has_timer = has_timer_;
  entry_->ledger.cpu_tally().has_clock = has_perf_clock_;
  last_running_ = {};
  last_running_ns_ = 0;
  last_thread_ = entry_->ledger.id();
}

void RecordedSlot::close(bool is_whole, std::uint64_t own_ns) {
  take_losses();
  entry_->ledger.saw_own_time(own_ns - std::min(own_ns, own_at_open_ns_));
  if (entry_->watch) {
    entry_->watch->timeline().close(process_.space.process().name);
  }
  entry_->ledger.close(process_.calibration, is_whole, process_.switches);
  entry_.reset();
}

void RecordedSlot::begin_entry() {
  if (entry_ || own_tid_ == 0) return;
  own_at_open_ns_ = slot_.handler_ns;
  if (const auto books = read_books(task())) open(*books, books->running_ns, thread_name(task()));
}

void RecordedSlot::end_entry(std::uint64_t now_ns, bool is_sampled) {
  if (!entry_) return;
  if (entry_->watch) entry_->watch->end_looks(now_ns, true);
  // After `exec`, the counts hold the loading of the next program, which no timer covered.
  const std::optional<Books> books = is_sampled ? read_books(task()) : std::nullopt;
  if (books) {
    entry_->ledger.saw_books(*books);
    entry_->ledger.rename(thread_name(task()));
  } else if (!process_.switches) {
    entry_->ledger.extend_life(now_ns);
  }
  if (process_.header.regions.is_paused != 0) entry_->ledger.end_paused();
  const std::uint64_t life_ns = now_ns - std::min(now_ns, entry_->ledger.start_ns());
  add_label(kUnsampledLabel, std::min(slot_.skipped_cpu_ns.exchange(0), life_ns), now_ns);
  close(books.has_value(), slot_.handler_ns);
}

void RecordedSlot::on_thread_start(const protocol::ThreadRecord& record) {
  const protocol::ThreadCounts& counts = record.counts;
  end_entry(counts.time_ns, false);
  own_tid_ = static_cast<pid_t>(record.tid);
  own_at_open_ns_ = record.own_ns;
  has_timer_ = record.has_timer != 0;
  has_perf_clock_ = record.has_perf_clock != 0;
  tid_ = process_.own_pid == process_.pid ? own_tid_ : find_thread(process_.pid, own_tid_);
  if (!process_.is_recording) return;
  const bool is_main = own_tid_ == process_.own_pid;
  const std::uint64_t born_ns =
      std::clamp(record.born_ns, process_.journal.origin_ns(), monotonic_ns());
  // It may have waited for its creator to open its clocks.
  const Books at_birth{.time_ns = born_ns, .voluntary_switches = counts.voluntary_switches};
  open(is_main ? process_.main_thread_start : at_birth, counts.cpu_ns, name_in(record));
  if (edge_ && is_main) {
    const std::uint64_t start_ns = edge_->record.cpu_ns - process_.main_thread_start.running_ns;
    constexpr std::uint64_t kSurelyLoadingNs = 10'000'000;
    const bool is_in_doubt = process_.may_follow_unseen_program && start_ns > kSurelyLoadingNs;
    if (!is_in_doubt && start_ns <= std::min(edge_->record.most_ns, counts.cpu_ns)) {
      add_edge(start_ns, edge_->record.time_ns);
    }
  }
  edge_.reset();
  if (is_main || !process_.switches) return;
  // Until its first instruction, a new thread only waits for a CPU.
  entry_->ledger.saw_exit(counts, false);
}

void RecordedSlot::take(const protocol::ThreadRecord& record) {
  if (record.header.type == protocol::RecordType::thread_start) return on_thread_start(record);
  own_tid_ = 0;
  if (!entry_) return;
  if (watch() == nullptr && tid_ == process_.pid) read_time_runnable();  // it outlasts its end
  take_last_counts(record.counts);
  entry_->ledger.bound_unplaced_switches(record.room_between_calls);
  entry_->ledger.rename(name_in(record));
  if (record.is_paused != 0) entry_->ledger.end_paused();
  close(true, record.own_ns);
}

void RecordedSlot::take(const protocol::CpuSample& record) {
  if (!entry_) return;
  last_running_ = path_.enter(process_.journal, static_cast<StackEnd>(record.stack.stop));
  last_running_ns_ = record.time_ns;
  if (record.probe_cycles != 0) probe_cycles_ = record.probe_cycles;
  process_.speed.add(record.weight_ns, probe_cycles_);
  CpuTally& tally = entry_->ledger.cpu_tally();
  const bool is_of_tick = record.source <= CpuSource::kernel_tick;
  Sample sample{.time_ns = record.time_ns,
                .weight = record.weight_ns,
                .stack = last_running_.stack,
                .end = last_running_.end,
                .in_kernel = record.source == CpuSource::kernel_tick,
                .region = process_.regions.path(record.region_path)};
  // Each tick of a long system call found it there.
  const std::uint64_t grain = process_.calibration.tick_grain_ns();
  if (is_of_tick && record.stands_for_skipped == 0 && sample.weight > grain) sample.grain = grain;
  entry_->ledger.add(sample);
  if (record.source == CpuSource::young_perf_clock) tally.young_variance += variance_of(sample);
  if (!is_of_tick && record.was_blocked != 0) tally.held_ns += static_cast<double>(sample.weight);
  if (is_of_tick && !has_perf_clock_) {
    tally.rhythm.place_last(path_.caller(), stopped_in_vdso_ && !sample.in_kernel);
  }
  if (registers_ && registers_->time_ns == record.time_ns) {
    process_.accesses.add(*registers_, thread(), record.weight_ns);
  }
  entry_->ledger.saw_tick(record.cpu_ns, record.time_ns, false);
}

void RecordedSlot::take(const protocol::EdgeCpu& record) {
  if (!process_.is_recording) return;
  edge_ = {record, path_.enter(process_.journal, static_cast<StackEnd>(record.stack.stop))};
}

// Not through the ledger, which makes samples agree with the time for which the clocks ran.
void RecordedSlot::add_edge(std::uint64_t weight_ns, std::uint64_t time_ns) {
  if (weight_ns == 0 || last_thread_ == kNone) return;
  process_.journal.add({.time_ns = time_ns,
                        .weight = weight_ns,
                        .thread = last_thread_,
                        .stack = edge_->place.stack,
                        .count = 0,
                        .end = edge_->place.end,
                        .in_kernel = edge_->record.kind == protocol::EdgeCpu::Kind::exit});
  process_.calibration.leave_out(weight_ns);
}

// Its clock can be read only until its parent has waited for it.
void RecordedSlot::add_time_in_exit() {
  clockid_t clock{};
  if (!edge_ || edge_->record.kind != protocol::EdgeCpu::Kind::exit ||
      process_.header.regions.is_paused != 0 || clock_getcpuclockid(process_.pid, &clock) != 0) {
    return;
  }
  const std::uint64_t cpu_ns = read_clock(clock);
  add_edge(cpu_ns - std::min(cpu_ns, edge_->record.cpu_ns), monotonic_ns());
}

void RecordedSlot::take_last_counts(const protocol::ThreadCounts& counts) {
  const bool was_blocked = watch() == nullptr || watch()->wait() != nullptr;
  if (watch() != nullptr) watch()->end_looks(counts.time_ns, false);
  entry_->ledger.saw_exit(counts, was_blocked);
}

void RecordedSlot::end_at_exec(const protocol::ThreadCounts& counts) {
  if (!entry_) return;
  take_last_counts(counts);
  if (process_.header.regions.is_paused != 0) entry_->ledger.end_paused();
  close(true, slot_.handler_ns);
}

void RecordedSlot::take(const protocol::UnseenCpu& record) {
  if (!entry_) return;
  const RegionPathId region = process_.regions.path(record.region_path);
  if (region != kPausedRegion) {
    add_label(kUnsampledLabel, record.weight_ns, record.time_ns, region,
              record.source == CpuSource::kernel_tick);
  }
  entry_->ledger.saw_tick(record.cpu_ns, record.time_ns, region == kPausedRegion);
}

void RecordedSlot::take(const protocol::Tick& record) {
  has_perf_clock_ = record.has_perf_clock != 0;
  if (!entry_) return;
  entry_->ledger.cpu_tally().add(record);
  entry_->ledger.saw_tick(record.cpu_ns, record.time_ns,
                          record.region_path == protocol::kPausedPath);
}

void RecordedSlot::take(const protocol::CallSample& record) {
  if (watch() == nullptr) return;
  const PlacedStack place = path_.enter(process_.journal, static_cast<StackEnd>(record.stack.stop));
  watch()->take(record,
                {.time_ns = record.time_ns,
                 .stack = place.stack,
                 .end = place.end,
                 .region = process_.regions.path(record.region_path)},
                process_.space);
}

void RecordedSlot::add_label(std::string_view label, std::uint64_t weight_ns, std::uint64_t time_ns,
                             RegionPathId region, bool in_kernel) {
  entry_->ledger.add({.time_ns = time_ns,
                      .weight = weight_ns,
                      .stack = process_.journal.label(label),
                      .end = StackEnd::not_walked,
                      .in_kernel = in_kernel,
                      .region = region,
                      .grain = std::min(weight_ns, process_.calibration.tick_grain_ns())});
}

// Even without switches, a program that waited must be told from one that was kept off the CPU.
void RecordedSlot::read_time_runnable() {
  if (const auto schedule = read_schedule(open_task_file(task(), "schedstat"))) {
    entry_->ledger.saw_runnable(schedule->runnable_ns);
  }
}

void RecordedSlot::take_losses() {
  const std::uint64_t before = std::exchange(lost_ns_, slot_.lost_cpu_ns);
  if (!entry_ || lost_ns_ <= before) return;
  const std::uint64_t now_ns = monotonic_ns();
  add_label(kLostLabel, std::min(lost_ns_ - before, now_ns - entry_->ledger.start_ns()), now_ns);
}

void RecordedSlot::drain() {
  if (!ring_.has_news()) return;
  AddressSpace& space = process_.space;
  ring_.drain([&](const RingRecord& any, std::span<const unwinder::Frame> added) {
    std::visit(
        [&](const auto& record) {
          if constexpr (requires { record.stack; }) {
            space.read_module_log(process_.header);
            space.jit().saw_walk(static_cast<StackEnd>(record.stack.stop));
            path_.keep(record.stack.kept);
            for (const unwinder::Frame frame : added) {
              MappedModule* module = space.logged_module(frame.module());
              path_.push(space.location(frame, module));
              stopped_in_vdso_ = module != nullptr && module->is_vdso;
            }
          }
          take(record);
        },
        any);
  });
  take_losses();
  if (ring_.is_damaged()) {
    process_.journal.note(
        space.process(),
        fmt::format("'{}' overwrote the memory that it shares with us, so later samples of a "
                    "thread are missing.",
                    space.process().name));
  }
}

void RecordedSlot::checkpoint(std::uint64_t now_ns) {
  if (!entry_) return;
  const bool has_run = entry_->ledger.has_news();
  if (has_run) entry_->ledger.rename(thread_name(task()));
  if (has_run && !entry_->watch) read_time_runnable();
  if (entry_->watch) entry_->watch->checkpoint(now_ns);
  if (entry_->ledger.has_news()) entry_->ledger.write_entry();
}

}  // namespace callsift
