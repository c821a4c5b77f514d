#include "profiler/recorder/sources/outside/sampled_process.hpp"

#include <ctime>

#include "model/notes/make_note.hpp"
#include "model/system_files.hpp"
#include "model/text/printable.hpp"
#include "profiler/os/live_thread.hpp"
#include "profiler/recorder/sources/outside/access.hpp"

namespace callsift {
namespace {

bool is_agent(const MapsLine& line) { return line.path.ends_with("/libcallsift.so"); }

// A server may have written a title over its arguments.
Process describe_running(pid_t pid) {
  Process process = describe_process(pid).process;
  std::vector<std::string>& command = process.command;

  if (command.size() == 1 && command[0].find(' ') != std::string::npos) command = {process.name};
  return process;
}

Note on_refusal(KnownKind kind, const Process& process) {
  const std::optional<std::string> why = memory_refusal(static_cast<pid_t>(process.pid));
  return make_note(kind, process.name, why.value_or("its memory could not be read"));
}

}  // namespace

SampledProcess::Recorded::Recorded(OutsideContext& context, const Process& process, CodeMap& code)
    : own_pid(own_number({static_cast<pid_t>(process.pid), static_cast<pid_t>(process.pid)})),
      space(context.sink, process, own_pid != 0 ? own_pid : static_cast<pid_t>(process.pid)),
      python(context.sink, space),
      stacks(code, space, python, context.sink.run.stacks),
      title(context.sink.journal, space) {
  code.enter_into(space);
  if (!context.sink.run.switches) return;
  watched.emplace(WatchedProcess{{context.sink, space, python}});
  watched->reader.do_without_wrappers(
      [this] { return on_refusal("waits_unseen", space.process()); });
}

SampledProcess::SampledProcess(OutsideContext& context, pid_t pid)
    : context_(context),
      process_(describe_running(pid)),
      owner_(Owner::outside),
      code_(context.code, FileView(pid)) {}

SampledProcess::SampledProcess(const SampledProcess& parent, pid_t pid, std::uint64_t time_ns)
    : context_(parent.context_),
      process_(parent.process_),
      owner_(parent.owner_),
      began_ns_(time_ns),
      code_(parent.code_, pid) {
  process_.parent_pid = std::exchange(process_.pid, pid);
  if (context_.mode == Mode::sampling && parent.recorded_) counted_cpu_ns_ = 0;
}

SampledProcess::SampledProcess(OutsideContext& context, const PerfRecord& exec, std::string name,
                               SampledProcess* earlier)
    : context_(context),
      process_(describe_process(exec.task.pid).process),
      began_ns_(exec.time_ns),
      code_(context.code,
            earlier ? FileView(exec.task.pid, earlier->code_.view()) : FileView(exec.task.pid)),
      has_mapped_program_(false) {
  // It may have ended by now, or run yet another program.
  if (!process_.name.starts_with(name) || process_.command.empty()) {
    const Process& root = context.session.root();
    const bool is_root =
        earlier == nullptr && root.pid == process_.pid && root.name.starts_with(name);
    process_.name = name;
    process_.command = is_root ? root.command : std::vector{name};
  }
  SampledThread* survivor = earlier != nullptr ? earlier->survivor() : nullptr;
  if (survivor == nullptr) return;
  process_.parent_pid = earlier->process_.parent_pid;
  exit_ = std::move(earlier->exit_);
  if (survivor->birth.young) survivor->birth.young->saw_running(exec.ring, exec.time_ns);
  const pid_t tid = survivor->task().tid;
  survivor->become_first();
  const ThreadCounters counters = survivor->counters_at_exec(exec.time_ns);
  const std::uint64_t used_ns = survivor->close_at_exec(counters);
  survivor->rename(std::move(name));
  if (earlier->is_admitted_) at_exec_ = counters;
  threads_[exec.task.pid] = std::move(earlier->threads_.extract(tid).mapped());
  while (earlier->has_threads())
    earlier->end_thread(earlier->threads_.begin()->first, exec.time_ns, {});
  earlier->finish();
  if (earlier->counted_cpu_ns_) counted_cpu_ns_ = *earlier->counted_cpu_ns_ + used_ns;
}

bool SampledProcess::is_ours(const ClockFired* fired) const {
  if (owner_ != Owner::undecided) return owner_ == Owner::outside;
  if (fired == nullptr) return true;
  const auto& registers = fired->registers;
  const LoadedCode* code =
      registers ? code_.code_at(registers->value[unwinder::kInstructionPointer]) : nullptr;
  return code != nullptr && !code->code.is_loader;
}

bool SampledProcess::is_ours_by(std::uint64_t now_ns) const {
  constexpr std::uint64_t kLongestLoadingNs = 1'000'000'000;
  if (owner_ != Owner::undecided) return owner_ == Owner::outside;
  return now_ns > began_ns_ + kLongestLoadingNs;
}

std::optional<ThreadCounters> SampledProcess::leave_to_agent() {
  if (owner_ == Owner::undecided) owner_ = Owner::agent;
  return std::exchange(at_exec_, {});
}

void SampledProcess::admit() {
  if (std::exchange(is_admitted_, true)) return;
  Session& session = context_.session;
  std::optional<ThreadCounters> first = std::exchange(at_exec_, {});
  if (!first) {
    first = session.end_earlier_image(pid(), context_.source);
    SampledThread* only = survivor();
    if (first && only != nullptr && only->birth.young && only->birth.time_ns == began_ns_)
      only->birth.young->count_from(*first);
  }
  if (std::exchange(owner_, Owner::outside) == Owner::agent) began_ns_ = 0;
  if (!session.admit(process_, first.has_value())) return;
  if (!exit_) exit_.emplace(pid(), Descriptor());
  recorded_ = std::make_unique<Recorded>(context_, process_, code_);
  if (began_ns_ == 0) {
    recorded_->space.jit().trust_earlier_names();
    return set_mode(monotonic_ns());
  }
  recorded_->space.jit().trust_names_since(began_ns_);
  for (const auto& [tid, thread] : threads_)
    open(*thread, first.value_or(ThreadCounters{began_ns_}));
}

void SampledProcess::open(SampledThread& thread, const std::optional<ThreadCounters>& first) {
  if (!recorded_ || context_.mode != Mode::sampling || thread.has_entry()) return;
  const bool has_own_numbers = recorded_->own_pid != 0 && recorded_->own_pid != pid();
  thread.open(recorded_->space, recorded_->stacks, has_own_numbers, first);
}

SampledThread& SampledProcess::add_thread(Task task, std::string name, ClockNumber clock,
                                          const SampledThread::Birth& birth) {
  auto& thread = threads_[task.tid] =
      std::make_unique<SampledThread>(context_, task, std::move(name), clock);
  thread->birth = birth;
  if (!birth.is_too_brief)
    open(*thread, birth.time_ns != 0 ? std::optional(ThreadCounters{birth.time_ns}) : std::nullopt);
  return *thread;
}

void SampledProcess::open_if_deferred(SampledThread& thread) {
  if (std::exchange(thread.birth.is_too_brief, false))
    open(thread, ThreadCounters{thread.birth.time_ns});
}

SampledThread* SampledProcess::thread(pid_t tid) const {
  const auto found = threads_.find(tid);
  return found != threads_.end() ? found->second.get() : nullptr;
}

SampledThread* SampledProcess::survivor() const {
  if (SampledThread* first = thread(pid())) return first;
  return threads_.empty() ? nullptr : threads_.begin()->second.get();
}

void SampledProcess::end_thread(pid_t tid, std::uint64_t time_ns,
                                std::optional<std::uint64_t> cpu_ns) {
  const auto ended = threads_.extract(tid);
  // A first thread keeps its counts until the process is waited for, unless `exec` gives another
  // its number.
  const bool has_counts =
      tid == pid() &&
      (threads_.empty() || read_state({pid(), tid}).value_or(TaskState{}).is_zombie);
  const std::uint64_t used_ns = ended.mapped()->close_at_exit(time_ns, cpu_ns, has_counts);
  if (counted_cpu_ns_) *counted_cpu_ns_ += used_ns;
  ended_ns_ = time_ns;
  has_lost_thread_ = true;
}

void SampledProcess::saw_mapping(const MapsLine& line) {
  // The kernel keeps only the start of a name.
  if (!std::exchange(has_mapped_program_, true) &&
      base_name(line.path).starts_with(process_.name)) {
    constexpr std::size_t kKeptByKernel = 15;
    if (process_.name.size() == kKeptByKernel) process_.name = base_name(line.path);
  }
  // The kernel maps the program, any loader and the vDSO. The loader then maps the preloaded first.
  const std::string_view part = glibc_part(line.path);
  has_loader_ = has_loader_ || (part == "ld" && context_.leaves_to_agent);
  if (owner_ == Owner::undecided && has_loader_ && is_agent(line)) {
    owner_ = Owner::agent;
  } else if (owner_ == Owner::undecided &&
             (has_loader_ ? part == "libc" : line.path == kVdsoPath)) {
    owner_ = Owner::outside;
  }
  code_.add(line);
}

void SampledProcess::find_code() {
  const std::optional<Task> task = live_thread(pid());
  for (const MapsLine& line : task ? read_maps(*task) : std::vector<MapsLine>()) {
    if (line.is_code) code_.add(line);
  }
}

void SampledProcess::read_cpu_clock() {
  clockid_t clock{};
  if (clock_getcpuclockid(pid(), &clock) == 0)
    cpu_clock_ns_ = std::max(cpu_clock_ns_, read_clock(clock));
}

// That of threads which ended unread. Every entry must be closed.
void SampledProcess::add_uncounted() {
  const std::optional<std::uint64_t> counted_ns = std::exchange(counted_cpu_ns_, {});
  const std::uint64_t uncounted_ns = counted_ns ? excess(cpu_clock_ns_, *counted_ns) : 0;
  context_.sink.calibration.add_uncounted(uncounted_ns);
  context_.cpu_ns += uncounted_ns;
}

void SampledProcess::set_mode(std::uint64_t now_ns) {
  if (!recorded_) return;
  if (context_.mode == Mode::sampling) {
    for (const auto& [tid, thread] : threads_) open(*thread, std::nullopt);
    read_cpu_clock();
    counted_cpu_ns_ = cpu_clock_ns_ != 0 ? std::optional(cpu_clock_ns_) : std::nullopt;
    return;
  }
  // Read last before and first after, so that it cannot hold more than the threads had.
  read_cpu_clock();
  for (const auto& [tid, thread] : threads_) {
    const std::uint64_t used_ns = thread->close_midway(now_ns);
    if (counted_cpu_ns_) *counted_cpu_ns_ += used_ns;
  }
  add_uncounted();
  recorded_->title.saw(read_title(pid()));
  if (context_.mode == Mode::finished) finish();
}

bool SampledProcess::end_round(std::uint64_t now_ns) {
  constexpr std::uint64_t kPollPeriodNs = 15'000'000;
  if (!recorded_) return false;
  bool reads_more = recorded_->stacks.read_callers();
  if (recorded_->python.found() != nullptr) {
    for (const auto& [tid, thread] : threads_) reads_more |= thread->read_script(now_ns);
  }
  recorded_->space.jit().end_round();
  if (now_ns < poll_due_ns_) return reads_more;
  poll_due_ns_ = now_ns + kPollPeriodNs;
  if (has_lost_thread_ && counted_cpu_ns_) read_cpu_clock();
  has_lost_thread_ = false;
  // Without a clock, or with a full ring, no record tells of an end. Otherwise one has by now.
  for (const pid_t tid : std::exchange(missing_, {})) {
    if (thread(tid) != nullptr && !thread(tid)->poll(now_ns)) end_thread(tid, now_ns, std::nullopt);
  }
  for (const auto& [tid, thread] : threads_) {
    if (now_ns > thread->birth.time_ns + kPollPeriodNs) open_if_deferred(*thread);
    if (!thread->poll(now_ns)) missing_.push_back(tid);
  }
  if (now_ns > began_ns_ + kPollPeriodNs / 3) look_at_title(now_ns);
  return reads_more;
}

WatchedProcess* SampledProcess::watched() {
  if (!recorded_ || !recorded_->watched) return nullptr;
  WatchedProcess& watched = *recorded_->watched;
  watched.threads.clear();
  for (const auto& [tid, thread] : threads_) {
    if (ThreadWatch* watch = thread->watch()) watched.threads.push_back(watch);
  }
  return &watched;
}

void SampledProcess::checkpoint(std::uint64_t now_ns) {
  if (!recorded_ || context_.mode != Mode::sampling) return;
  for (const auto& [tid, thread] : threads_) thread->checkpoint(now_ns);
  recorded_->space.jit().checkpoint(now_ns);
}

void SampledProcess::look_at_title(std::uint64_t now_ns) {
  const SampledThread* first = thread(pid());
  if (first == nullptr || context_.mode != Mode::sampling || !recorded_->title.is_due(now_ns))
    return;
  // Unless it is the next program's, whose `exec` is still in a ring.
  const Title title = read_title(pid());
  if (first->name() == title.kernels_name) recorded_->title.saw(title);
}

void SampledProcess::finish() {
  if (!recorded_) return;
  recorded_->space.jit().finish(process_);
  constexpr std::uint64_t kManyThreads = 100;
  if (too_brief_threads_ >= kManyThreads) {
    context_.sink.journal.note(process_,
                               make_note("threads_too_brief", process_.name, too_brief_threads_));
  }
  if (recorded_->stacks.has_many_unread()) {
    context_.sink.journal.note(process_, make_note("python_frames_unread", process_.name));
  }
  if (recorded_->stacks.refusal() != 0) {
    context_.sink.journal.note(process_, on_refusal("deep_stacks_unread", process_));
  }
}

// The clocks end some time before the process does, or at an `exec` that raises its privileges.
bool SampledProcess::has_ended(std::uint64_t now_ns) {
  constexpr std::uint64_t kLongestExitNs = 1'000'000'000;
  if (!exit_) return true;
  const std::optional<TaskState> state = read_state({pid(), pid()});
  const bool lives = state && !state->is_zombie;
  if (lives && has_mapped_program_ && now_ns < ended_ns_ + kLongestExitNs) return false;
  if (!has_mapped_program_ && context_.lost_ns == 0) {
    context_.sink.journal.note(process_, make_note("clocks_taken_away", process_.name));
  }
  const std::optional<int> status = exit_->wait_status();
  context_.session.saw_end(process_, exit_->killing_signal(), status.value_or(0) != 0);
  add_uncounted();
  finish();
  return true;
}

}  // namespace callsift
