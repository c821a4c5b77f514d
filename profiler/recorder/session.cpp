#include "profiler/recorder/session.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>

#include <filesystem>
#include <utility>

#include "model/notes/make_note.hpp"
#include "profiler/protocol/session_text.hpp"
#include "profiler/recorder/sources/agent/agent_notes.hpp"
#include "profiler/recorder/sources/agent/arrival.hpp"
#include "profiler/recorder/sources/installed_files.hpp"
#include "profiler/recorder/this_machine.hpp"

namespace callsift {
namespace {

using protocol::Mode;

// Killing the recorder loses no more than this. With a limit on size, it is looked at sooner.
constexpr std::uint64_t kCheckpointPeriodNs = 500'000'000;
constexpr std::uint64_t kSizeCheckPeriodNs = 50'000'000;
constexpr std::uint64_t kForkPatienceNs = 100'000'000;
constexpr std::uint64_t kNever = UINT64_MAX;

template <std::size_t kSize>
void put(std::array<char, kSize>& field, std::string_view text) {
  text.copy(field.data(), kSize - 1);
}

// The more files of processes and threads can stay open, the cheaper and surer it is to read them.
void allow_all_descriptors() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

protocol::Terms terms_of(const RecordSettings& settings, const std::string& preload) {
  const std::uint64_t filters = describe_process(getpid()).seccomp_filters;
  protocol::Terms terms{
      .version = protocol::kVersion,
      .recorder_pid = static_cast<std::uint32_t>(getpid()),
      .asks_first = settings.paused || settings.delay.count() != 0 || settings.selects_process,
      .seccomp_filters = filters != ProcessFacts::kUncountedFilters ? filters : 0,
      .libunwind_identity = protocol::identity_of_file(libunwind_file()),
      .sampling = choose_clocks(settings, {}).sampling};
  terms.sampling.slot_count = protocol::kMaxSlots;
  put(terms.preload, preload);
  put(terms.libunwind, libunwind_path());
  return terms;
}

}  // namespace

Session::Session(const RecordSettings& settings, OutputFiles& files, Listener& listener,
                 const std::string& preload)
    : recording_(settings, files.file().descriptor()),
      files_(files),
      listener_(listener),
      tree_(recording_, listener_.ticket()),
      terms_(terms_of(settings, preload)),
      run_{.stacks = settings.stacks,
           .switches = settings.switches,
           .sharing = settings.sharing,
           .machine = this_machine(settings.affinity)} {}

void Session::begin(Process root, std::uint64_t start_ns) {
  const RecordSettings& settings = recording_.settings;
  allow_all_descriptors();
  if (settings.switches) ask_for_punctual_wakes();
  if (settings.max_size) recording_.journal.writer().limit_size(*settings.max_size);
  root_ = std::move(root);
  tree_.set_root(static_cast<pid_t>(root_.pid));
  run_.command = root_.command;
  recording_.journal.start_clock(start_ns);
  saw_everything_ = !settings.paused && settings.delay.count() == 0 && !settings.selects_process;
  if (settings.delay.count() != 0) {
    start_due_ns_ = start_ns + settings.delay.count();
  } else if (!settings.paused) {
    set_mode(Mode::sampling, start_ns);
  }
}

void Session::begin_with_first_caller(std::string message) {
  is_preloaded_ = true;
  greeting_ = std::move(message);
}

void Session::set_mode(Mode mode, std::uint64_t now_ns) {
  Journal& journal = recording_.journal;
  start_due_ns_.reset();
  if (mode == tree_.mode() || is_over()) return;
  if (tree_.mode() == Mode::sampling) {
    recorded_ns_ += now_ns - resumed_ns_;
    run_.duration_ns = journal.since_start(now_ns);
  } else if (mode == Mode::sampling) {
    if (resumed_ns_ == 0) {
      journal.start_clock(now_ns);
      run_.started_unix_ns =
          static_cast<std::int64_t>(read_clock(CLOCK_REALTIME) - (monotonic_ns() - now_ns));
    }
    resumed_ns_ = now_ns;
  }
  tree_.set_mode(mode, now_ns);
}

void Session::admit(Caller caller) {
  protocol::Reply reply;
  if (is_preloaded_ && !was_entered_) {
    const protocol::ThreadCounts& counts = caller.request.counts;
    begin(process_of(caller), std::min(counts.time_ns - counts.cpu_ns, monotonic_ns()));
    terms_.awaited_pid = caller.request.own_pid;
    if (const auto& cpus = recording_.settings.affinity) {
      sched_setaffinity(caller.pid, sizeof *cpus, &*cpus);
    }
    put(reply.message, greeting_);
  }
  if (!std::exchange(was_entered_, true)) {
    files_.publish(root_.name, static_cast<pid_t>(root_.pid));
    for (const std::string& limit : describe(kernel_trials(), run_.switches)) {
      recording_.journal.note(limit);
    }
    // Under a bare preload, nobody would otherwise hear that the profile will be empty.
    if (is_preloaded_ && kernel_trials().ticks == protocol::Ticks::nowhere) {
      put(reply.message, fmt::format("{}callsift: {}\n", greeting_, kernel_trials().tick_limit));
    }
  }
  if (std::cmp_equal(caller.pid, root_.pid) && !has_root()) tree_.expect_program();
  reply.terms = terms_;
  tree_.admit(std::move(caller), reply);
  pacing_.stir(monotonic_ns());
}

void Session::turn_away(const Caller& caller) {
  if (!was_entered_ && std::cmp_equal(caller.pid, root_.pid)) {
    root_has_old_libc_ = true;
  } else {
    const std::string name = process_of(caller).name;
    recording_.journal.note(name, 1, describe(protocol::Obstacle::old_libc, name));
    if (!tree_.contains(caller.pid)) tree_.expect_no_program();
  }
  tree_.release(caller.pid);
}

void Session::control(const Caller& caller) {
  const bool starts = caller.request.kind == protocol::Request::Kind::start;
  saw_everything_ = saw_everything_ && starts;
  set_mode(starts ? Mode::sampling : Mode::paused, monotonic_ns());
  checkpoint(monotonic_ns());
  protocol::Reply reply;
  put(reply.message, std::filesystem::absolute(files_.recording()).string());
  caller.answer(reply);
}

void Session::answer(Caller caller) {
  using Kind = protocol::Request::Kind;
  if (caller.request.kind == Kind::join) {
    admit(std::move(caller));
  } else if (caller.request.kind == Kind::finish) {
    if (!is_preloaded_ || !tree_.contains(caller.pid)) return;
    tree_.release(caller.pid);
    leavers_.push_back(std::move(caller));
  } else if (caller.request.kind == Kind::leave) {
    tree_.release(caller.pid);
  } else if (caller.request.kind == Kind::decline) {
    turn_away(caller);
  } else if (was_entered_) {
    control(caller);
  }
}

std::uint64_t Session::next_change_ns() const {
  const auto& duration = recording_.settings.duration;
  if (tree_.mode() != Mode::sampling) return start_due_ns_.value_or(kNever);
  return duration ? resumed_ns_ + duration->count() - recorded_ns_ : kNever;
}

void Session::keep_time() {
  const std::uint64_t now_ns = monotonic_ns();
  if (now_ns >= next_change_ns()) {
    saw_everything_ = false;
    set_mode(tree_.mode() == Mode::sampling ? Mode::finished : Mode::sampling, now_ns);
  }
  if (now_ns >= pacing_.due_ns()) {
    const bool observes = run_.switches && tree_.mode() == Mode::sampling;
    tree_.drain();
    if (const auto ended = tree_.ended_unheard(); !ended.empty()) hear_callers_and_retire(ended);
    const std::uint64_t cpu_ns = observes ? read_clock(CLOCK_THREAD_CPUTIME_ID) : 0;
    const Round round = pacing_.begin_round(monotonic_ns());
    if (observes && tree_.observe(round)) pacing_.stir(now_ns);
    pacing_.after_round(monotonic_ns(), observes ? read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_ns : 0,
                        observes);
  }
  if (now_ns >= checkpoint_due_ns_ && was_entered_) checkpoint(now_ns);
}

// Only so many at a time: a program can start processes faster than we admit them.
bool Session::hear_callers_and_retire(const std::vector<pid_t>& ended) {
  constexpr int kMostCallers = 64;
  bool has_heard_all = false;
  for (int heard = 0; heard < kMostCallers && !has_heard_all; ++heard) {
    std::optional<Caller> caller = listener_.take_caller();
    has_heard_all = !caller;
    if (caller) answer(std::move(*caller));
  }
  tree_.retire_ended(ended, has_heard_all);
  return has_heard_all;
}

bool Session::serve(int descriptor) { return serve_until(descriptor, kNever); }

bool Session::serve_until(int descriptor, std::uint64_t latest_ns) {
  std::vector<pollfd> watched{{descriptor, POLLIN}};
  listener_.add_descriptors(watched);
  const std::size_t first_process = watched.size();
  tree_.add_descriptors(watched);
  const std::uint64_t due_ns = std::min({pacing_.due_ns(), next_change_ns(), latest_ns});
  const auto patience = static_cast<long>(due_ns - std::min(due_ns, monotonic_ns()));
  const timespec timeout{patience / 1'000'000'000, patience % 1'000'000'000};
  if (ppoll(watched.data(), watched.size(), &timeout, nullptr) > 0) {
    hear_callers_and_retire(tree_.ended(std::span(watched).subspan(first_process)));
  }
  keep_time();
  return watched.front().revents != 0;
}

void Session::checkpoint(std::uint64_t now_ns) {
  const std::optional<std::uint64_t>& max_size = recording_.settings.max_size;
  Journal& journal = recording_.journal;
  checkpoint_due_ns_ = now_ns + (max_size ? kSizeCheckPeriodNs : kCheckpointPeriodNs);
  tree_.checkpoint(now_ns);
  if (tree_.mode() == Mode::sampling) run_.duration_ns = journal.since_start(now_ns);
  run_.frequency_hz = tree_.frequency_hz();
  run_.probe_cycles = recording_.speed.probe_cycles();
  run_.failed_children = tree_.failed_children();
  run_.cost = tree_.cost();
  run_.cost.recorder_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  journal.writer().update(run_);
  try {
    journal.writer().flush();
    failure_.clear();
    if (!journal.writer().is_full() || std::exchange(was_full_, true)) return;
    journal.note(fmt::format("{}, as the file neared --max-size.", "Recording stopped early"));
    journal.writer().flush();
  } catch (const std::system_error& error) {
    failure_ = fmt::format("{}, as '{}' could not be written: {}.", "Recording stopped early",
                           files_.recording().string(), error.code().message());
    journal.note(failure_);
  }
  saw_everything_ = false;
  set_mode(Mode::finished, now_ns);
}

bool Session::goes_on() {
  constexpr int kTurnsForFullQueue = 128;
  for (int turn = 0; turn < kTurnsForFullQueue; ++turn) {
    if (hear_callers_and_retire(tree_.ended_unheard())) break;
  }
  serve_until(-1, 0);
  const std::uint64_t deadline_ns = monotonic_ns() + kForkPatienceNs;
  while (tree_.expects_children() && monotonic_ns() < deadline_ns) serve(-1);
  hear_callers_and_retire(tree_.ended_unheard());
  return has_processes() || expects_children();
}

void Session::note_survivors() {
  goes_on();
  if (const std::uint64_t unheard = tree_.unheard_children(); unheard != 0) {
    recording_.journal.note(describe_unheard(unheard));
  }
  std::vector<std::string> survivors;
  for (const Process& process : tree_.living()) {
    if (process.pid == root_.pid) continue;
    survivors.push_back(fmt::format("{} ({})", process.name, process.pid));
  }
  if (survivors.empty()) return;
  const std::size_t more = survivors.size() - std::min<std::size_t>(survivors.size(), 5);
  survivors.resize(survivors.size() - more);
  recording_.journal.note(
      fmt::format("The program left children running, unharmed and no longer sampled: {}{}.{}",
                  fmt::join(survivors, ", "), more != 0 ? fmt::format(" and {} more", more) : "",
                  recording_.settings.wait_children
                      ? ""
                      : " `callsift record --wait-children` follows them to their end."));
}

void Session::end(const Ending& ending) {
  Journal& journal = recording_.journal;
  const bool ended_early = is_over();
  if (!ended_early) {
    const bool was_sampling = tree_.mode() == Mode::sampling;
    note_survivors();
    set_mode(Mode::finished, monotonic_ns());
    if (was_sampling) run_.duration_ns = journal.since_start(ending.time_ns);
  }
  if (resumed_ns_ == 0) {
    journal.note(
        "Nothing was recorded: the program ended before --delay did, or before `callsift control "
        "PID start`.");
  } else if (!tree_.has_selected_any()) {
    journal.note("Nothing was recorded: no process had a name that --only matches.");
  }
  const std::uint64_t programs_ns =
      ending.tree_cpu_ns - std::min(ending.tree_cpu_ns, tree_.cost().handler_ns);
  recording_.calibration.settle_run(saw_everything_ ? programs_ns : 0, ending.time_ns);
  recording_.waits.brief_threads.finish();
  run_.exit_status = ending.exit_status;
  run_.signal = ending.exit_status ? ending.signal : tree_.root_signal();
  if (run_.signal != 0) {
    run_.exit_status = 128 + run_.signal;
    journal.note(fmt::format("{} {}.", "The program", describe_killing(run_.signal)));
  }
  run_.partial = !saw_everything_;
  run_.finished = true;
  checkpoint(ending.time_ns);
  listener_.close();
}

}  // namespace callsift
