#include "profiler/recorder/session.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/utsname.h>

#include <filesystem>
#include <utility>

#include "model/signals.hpp"
#include "profiler/os/descriptor_budget.hpp"
#include "profiler/recorder/process/exit_watch.hpp"
#include "profiler/recorder/sources/looks/watched_process.hpp"
#include "profiler/recorder/x86_64/processor.hpp"

namespace callsift {
namespace {

// Killing the recorder loses no more than this. With a limit on size, it is looked at sooner.
constexpr std::uint64_t kCheckpointPeriodNs = 500'000'000;
constexpr std::uint64_t kSizeCheckPeriodNs = 50'000'000;

bool look_at_threads(std::span<Source* const> sources, Round round) {
  std::vector<WatchedProcess*> watched;
  for (Source* source : sources) source->add_watched(watched);
  return look_at(watched, round);
}

Run run_of(const RecordSettings& settings) {
  utsname system{};
  uname(&system);
  cpu_set_t cpus = settings.affinity.value_or(cpu_set_t{});
  if (!settings.affinity) sched_getaffinity(0, sizeof cpus, &cpus);
  return {.stacks = settings.stacks,
          .switches = settings.switches,
          .sharing = settings.sharing,
          .machine = Machine{system.nodename, processor_name(), system.release,
                             static_cast<std::uint32_t>(CPU_COUNT(&cpus))},
          .links = settings.switches};
}

}  // namespace

Session::Session(const RecordSettings& settings, OutputFiles& files, SamplingFacts facts)
    : settings_(settings),
      files_(files),
      sink_(files.file().descriptor(), run_of(settings), std::move(facts)) {
  sink_.files.seek_rules_as(settings.naming);
}

void Session::begin(Process root, std::uint64_t start_ns) {
  allow_all_descriptors();
  if (settings_.switches) ask_for_punctual_wakes();
  if (settings_.max_size) sink_.journal.writer().limit_size(*settings_.max_size);
  root_ = std::move(root);
  sink_.run.command = root_.command;
  sink_.journal.start_clock(start_ns);
  saw_everything_ = !settings_.paused && settings_.delay.count() == 0 && !settings_.selects_process;
  if (settings_.delay.count() != 0) {
    start_due_ns_ = start_ns + settings_.delay.count();
  } else if (!settings_.paused) {
    set_mode(Mode::sampling, start_ns);
  }
}

void Session::begin_midway(Process root) {
  begin(std::move(root), monotonic_ns());
  saw_everything_ = false;
}

void Session::set_mode(Mode mode, std::uint64_t now_ns) {
  Journal& journal = sink_.journal;
  start_due_ns_.reset();
  if (mode == mode_ || is_over()) return;
  if (mode_ == Mode::sampling) {
    recorded_ns_ += now_ns - resumed_ns_;
    sink_.run.duration_ns = journal.since_start(now_ns);
  } else if (mode == Mode::sampling) {
    if (resumed_ns_ == 0) {
      journal.start_clock(now_ns);
      sink_.run.started_unix_ns =
          static_cast<std::int64_t>(read_clock(CLOCK_REALTIME) - (monotonic_ns() - now_ns));
    }
    resumed_ns_ = now_ns;
  }
  mode_ = mode;
  for (Source* source : sources_) source->set_mode(mode, now_ns);
}

void Session::mark_entered() {
  if (!std::exchange(was_entered_, true)) files_.publish(root_.name, root_pid());
}

bool Session::selects(const Process& process) const {
  return !settings_.selects_process || settings_.selects_process(process.name);
}

bool Session::admit(Process& process, bool follows_exec) {
  mark_entered();
  if (!follows_exec) ++uses_of_pid_[process.pid];
  process.pid_reuse = uses_of_pid_[process.pid] - 1;
  pacing_.speed_up(monotonic_ns());
  const bool is_selected = selects(process);
  has_selected_any_ |= is_selected;
  return is_selected;
}

std::optional<ThreadCounters> Session::end_earlier_image(pid_t pid, const Source& asker) {
  for (Source* source : sources_) {
    if (source == &asker) continue;
    if (const std::optional<ThreadCounters> counters = source->end_at_exec(pid)) return counters;
  }
  return std::nullopt;
}

std::vector<const Process*> Session::processes() const {
  std::vector<const Process*> all;
  for (const Source* source : sources_) source->add_processes(all);
  return all;
}

void Session::note_survivors() {
  std::vector<std::string> survivors;
  for (const Process* process : processes()) {
    if (process->pid == root_.pid) continue;
    survivors.push_back(fmt::format("{} ({})", process->name, process->pid));
  }
  if (survivors.empty()) return;
  const std::size_t more = excess(survivors.size(), 5);
  survivors.resize(survivors.size() - more);
  sink_.journal.note(make_note("children_left_running", fmt::to_string(fmt::join(survivors, ", ")),
                               note_if(more != 0, "and_more", more),
                               note_if(!settings_.wait_children, "use_wait_children")));
}

void Session::saw_end(const Process& process, int signal, bool has_failed) {
  if (process.pid == root_.pid && process.pid_reuse == 0) {
    root_signal_ = signal;
  } else if (selects(process)) {
    if (has_failed) ++sink_.run.failed_children;
    if (!is_violent(signal)) return;
    sink_.journal.note(process,
                       make_note("child_killed", process.name, signal, describe_signal(signal)));
  }
}

std::string Session::control(bool starts) {
  saw_everything_ = saw_everything_ && starts;
  set_mode(starts ? Mode::sampling : Mode::paused, monotonic_ns());
  checkpoint(monotonic_ns());
  return std::filesystem::absolute(files_.recording());
}

std::uint64_t Session::next_change_ns() const {
  const auto& duration = settings_.duration;
  if (mode_ != Mode::sampling) return start_due_ns_.value_or(UINT64_MAX);
  return duration ? resumed_ns_ + duration->count() - recorded_ns_ : UINT64_MAX;
}

void Session::keep_time() {
  const std::uint64_t now_ns = monotonic_ns();
  if (now_ns >= next_change_ns()) {
    saw_everything_ = false;
    set_mode(mode_ == Mode::sampling ? Mode::finished : Mode::sampling, now_ns);
  }
  if (now_ns >= pacing_.due_ns()) {
    const bool observes = sink_.run.switches && mode_ == Mode::sampling;
    for (Source* source : sources_) source->drain();
    const std::uint64_t cpu_ns = observes ? read_clock(CLOCK_THREAD_CPUTIME_ID) : 0;
    const Round round = pacing_.begin_round(monotonic_ns());
    if (observes && look_at_threads(sources_, round)) pacing_.speed_up(now_ns);
    pacing_.after_round(monotonic_ns(), observes ? read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_ns : 0,
                        observes);
  }
  if (now_ns >= checkpoint_due_ns_ && was_entered_) checkpoint(now_ns);
}

bool Session::serve(int descriptor, std::uint64_t latest_ns) {
  std::vector<pollfd> watched{{descriptor, POLLIN}};
  for (const Source* source : sources_) source->add_descriptors(watched);
  const std::uint64_t due_ns = std::min({pacing_.due_ns(), next_change_ns(), latest_ns});
  const auto patience = static_cast<long>(excess(due_ns, monotonic_ns()));
  const timespec timeout{patience / 1'000'000'000, patience % 1'000'000'000};
  if (ppoll(watched.data(), watched.size(), &timeout, nullptr) > 0) {
    for (Source* source : sources_) source->serve(watched);
  }
  keep_time();
  return watched.front().revents != 0;
}

void Session::checkpoint(std::uint64_t now_ns) {
  const std::optional<std::uint64_t>& max_size = settings_.max_size;
  Journal& journal = sink_.journal;
  checkpoint_due_ns_ = now_ns + (max_size ? kSizeCheckPeriodNs : kCheckpointPeriodNs);
  for (Source* source : sources_) source->checkpoint(now_ns);
  sink_.brief_threads.checkpoint(now_ns);
  sink_.links.checkpoint();
  if (mode_ == Mode::sampling) sink_.run.duration_ns = journal.since_start(now_ns);
  sink_.run.probe_cycles = sink_.speed.probe_cycles();
  sink_.run.cost.recorder_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  journal.writer().update(sink_.run);
  try {
    journal.writer().flush();
    failure_.clear();
    if (!journal.writer().is_full() || std::exchange(was_full_, true)) return;
    journal.note(make_note("stopped_early", make_note("size_limit")));
    journal.writer().flush();
  } catch (const std::system_error& error) {
    const Note note =
        make_note("stopped_early",
                  make_note("write_failed", files_.recording().string(), error.code().message()));
    failure_ = wording_of(note);
    journal.note(note);
  }
  saw_everything_ = false;
  set_mode(Mode::finished, now_ns);
}

void Session::end(const Ending& ending) {
  Journal& journal = sink_.journal;
  if (!is_over()) {
    const bool was_sampling = mode_ == Mode::sampling;
    if (!ending.goes_on) {
      for (Source* source : sources_) source->saw_program_end();
      note_survivors();
    }
    set_mode(Mode::finished, monotonic_ns());
    if (was_sampling) sink_.run.duration_ns = journal.since_start(ending.time_ns);
  }
  if (resumed_ns_ == 0) {
    journal.note(make_note("never_started"));
  } else if (!has_selected_any_) {
    journal.note(make_note("no_process_selected"));
  }
  const std::uint64_t programs_ns = excess(ending.tree_cpu_ns, sink_.run.cost.handler_ns);
  sink_.calibration.reconcile_run(saw_everything_ ? programs_ns : 0, ending.time_ns);
  sink_.brief_threads.finish();
  sink_.run.exit_status = ending.exit_status;
  sink_.run.signal = ending.exit_status ? ending.signal : root_signal_;
  if (sink_.run.signal != 0) {
    sink_.run.exit_status = 128 + sink_.run.signal;
    journal.note(
        make_note("program_killed", "", sink_.run.signal, describe_signal(sink_.run.signal)));
  }
  sink_.run.partial = !saw_everything_;
  sink_.run.finished = true;
  checkpoint(ending.time_ns);
}

}  // namespace callsift
