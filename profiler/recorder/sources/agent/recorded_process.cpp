#include "profiler/recorder/sources/agent/recorded_process.hpp"

#include <algorithm>
#include <utility>

#include "profiler/recorder/sources/agent/agent_notes.hpp"

namespace callsift {
namespace {

static_assert(static_cast<protocol::Mode>(Mode::sampling) == protocol::Mode::sampling &&
              static_cast<protocol::Mode>(Mode::paused) == protocol::Mode::paused &&
              static_cast<protocol::Mode>(Mode::finished) == protocol::Mode::finished);

// The agent pays for reading this only when it records switches.
std::uint64_t time_runnable(const Client& client) {
  constexpr std::uint64_t kRecentNs = 100'000'000;
  const protocol::Request& request = client.request;
  if (request.runnable_ns != 0 || monotonic_ns() > request.counts.time_ns + kRecentNs) {
    return request.runnable_ns;
  }
  const auto schedule = read_schedule(open_task_file({client.pid, client.pid}, "schedstat"));
  return schedule ? schedule->runnable_ns : 0;
}

// What the kernel had counted for its first thread when `exec` was called. Without `exec`, it
// counts from its birth, but from no earlier than `origin_ns`.
ThreadCounters counts_at_start(const Client& client,
                               const std::optional<protocol::ThreadCounts>& at_exec,
                               std::uint64_t origin_ns) {
  const protocol::ThreadCounts& now = client.request.counts;
  const std::uint64_t runnable_ns = time_runnable(client);
  // It can hardly have waited for anything yet.
  if (!at_exec) return {std::max(excess(now.time_ns, now.cpu_ns + runnable_ns), origin_ns)};
  const std::uint64_t off_cpu_ns =
      excess(excess(now.time_ns, at_exec->time_ns), excess(now.cpu_ns, at_exec->cpu_ns));
  const bool only_queued = now.voluntary_switches == at_exec->voluntary_switches;
  return {std::max(at_exec->time_ns, origin_ns), at_exec->cpu_ns,
          excess(runnable_ns, only_queued ? off_cpu_ns : 0), at_exec->voluntary_switches,
          at_exec->involuntary_switches};
}

}  // namespace

RecordedProcess::RecordedProcess(Sink& sink, const protocol::Ticket& ticket, Client& client,
                                 Joining joining)
    : memory_(ticket, std::move(client.memory)),
      exit_(client.pid, std::move(client.process)),
      context_(sink, header(), std::move(joining.process),
               static_cast<pid_t>(client.request.own_pid)),
      title_(sink.journal, context_.space),
      is_selected_(joining.is_selected) {
  context_.is_recording = joining.is_recording;
  context_.may_follow_unseen_program = joining.may_follow_unseen_program;
  context_.shared = joining.shared;
  context_.main_thread_start = counts_at_start(client, joining.at_exec, sink.journal.origin_ns());
  if (!sink.run.switches || !is_selected_) return;
  watched_.emplace(WatchedProcess{{sink, context_.space, context_.python}});
  watched_->is_in_exec = [&exec = header().exec] { return exec.tid != 0; };
}

void RecordedProcess::set_mode(Mode mode, std::uint64_t now_ns) {
  if (!is_selected_) mode = Mode::finished;
  header().mode = static_cast<protocol::Mode>(mode);
  drain();
  context_.is_recording = mode == Mode::sampling;
  for (RecordedSlot& slot : slots_) {
    if (context_.is_recording) {
      slot.begin_entry();
    } else {
      slot.end_entry(now_ns, true);
    }
  }
  if (!context_.is_recording) context_.regions.write();
  if (!context_.is_recording && is_selected_) look_at_title();
  if (mode == Mode::finished) finish();
}

protocol::ThreadCounts RecordedProcess::end_at_exec(const protocol::ThreadCounts& next_programs) {
  drain();
  const std::uint64_t exec_tid = header().exec.tid;
  const protocol::ThreadCounts left = header().exec.counts;
  const bool is_known =
      exec_tid != 0 && left.time_ns <= next_programs.time_ns && left.cpu_ns <= next_programs.cpu_ns;
  const protocol::ThreadCounts counts = is_known ? left : next_programs;
  for (RecordedSlot& slot : slots_) {
    if (is_known && std::cmp_equal(slot.own_tid(), exec_tid)) slot.end_at_exec(counts);
    slot.end_entry(counts.time_ns, false);
  }
  context_.regions.write();
  finish();
  return counts;
}

void RecordedProcess::finish() {
  if (is_selected_) context_.write_traffic();
  context_.space.jit().finish(process());
  note_failures();
}

void RecordedProcess::saw_exit() {
  if (const std::string path = text_in(header().next_program); !path.empty()) {
    context_.sink.journal.note(path, 1, note_on(protocol::Obstacle::none, path));
  }
  drain();
  for (RecordedSlot& slot : slots_) slot.add_time_in_exit();
}

void RecordedProcess::look_at_title() {
  const protocol::Title& left = header().last_title;
  Title title{text_in(left.first_word), text_in(left.kernels_name)};
  if (!title.first_word.empty()) return title_.saw(title);
  title = read_title(context_.space.pid());
  if (header().exec.tid == 0) title_.saw(title);  // or else it may be the next program's
}

void RecordedProcess::drain() {
  if (!is_selected_) return;
  context_.read_module_log();
  while (protocol::Slot* slot = memory_.map_new_slot()) {
    slots_.emplace_back(context_, *slot);
    context_.regions.add_slot(*slot);
  }
  for (RecordedSlot& slot : slots_) slot.drain();
  context_.space.jit().end_round();
}

WatchedProcess* RecordedProcess::watched() {
  if (!watched_) return nullptr;

  watched_->reader.set_fiber_root(header().fiber_root);
  watched_->threads.clear();
  for (RecordedSlot& slot : slots_) {
    if (ThreadWatch* watch = slot.watch()) watched_->threads.push_back(watch);
  }
  return &*watched_;
}

void RecordedProcess::checkpoint(std::uint64_t now_ns) {
  for (RecordedSlot& slot : slots_) slot.checkpoint(now_ns);
  context_.regions.checkpoint(now_ns);
  if (is_selected_) context_.write_traffic();
  if (context_.is_recording && title_.is_due(now_ns)) look_at_title();
  context_.space.jit().checkpoint(now_ns);
  note_failures();
}

void RecordedProcess::add_cost(OwnCost& cost) const {
  for (const RecordedSlot& slot : slots_) {
    cost.handler_ns += slot.slot().handler_ns;
    cost.unwind_ns += slot.slot().unwind_ns;
  }
}

void RecordedProcess::note_failures() {
  for (std::size_t kind = 0; is_selected_ && kind < header().troubles.size(); ++kind) {
    if (header().troubles[kind] == 0) continue;
    const auto note = note_on(static_cast<protocol::Trouble>(kind), process().name);
    if (note) context_.sink.journal.note(process(), *note);
  }
  note_obstacles();
}

bool RecordedProcess::has_met_obstacle() const {
  return std::ranges::any_of(header().notices,
                             [](const auto& notices) { return notices.programs_used != 0; });
}

void RecordedProcess::note_obstacles() {
  const auto& notices = header().notices;
  for (std::size_t kind = 1; kind < notices.size(); ++kind) {
    std::string path;
    const auto note_new = [&](const std::atomic<std::uint32_t>& counter, bool is_named) {
      const std::uint32_t runs = counter;
      if (runs == 0 || runs <= runs_noted_[&counter]) return;
      context_.sink.journal.note(is_named ? path : "",
                                 runs - std::exchange(runs_noted_[&counter], runs),
                                 note_on(static_cast<protocol::Obstacle>(kind), path));
    };
    for (const auto& program : notices[kind].programs) {
      if (program.runs == 0) continue;
      path = text_in(program.path);
      note_new(program.runs, true);
    }
    note_new(notices[kind].other_runs, false);
  }
}

}  // namespace callsift
