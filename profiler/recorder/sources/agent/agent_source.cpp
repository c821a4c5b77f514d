#include "profiler/recorder/sources/agent/agent_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/protocol/session_text.hpp"
#include "profiler/recorder/sources/agent/agent_notes.hpp"
#include "profiler/recorder/sources/installed_files.hpp"

namespace callsift {
namespace {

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
  static_assert(sizeof terms.preload >= AgentLibrary::kRoomForName);
  put(terms.preload, preload);
  put(terms.libunwind, libunwind_path());
  return terms;
}

}  // namespace

AgentSource::AgentSource(Session& session, Listener& listener, const std::string& preload,
                         StandIn stand_in)
    : session_(session),
      sink_(session.sink()),
      listener_(listener),
      stand_in_(std::move(stand_in)),
      terms_(terms_of(session.settings(), preload)) {
  if (!session.settings().switches) return;
  shared_ = std::make_unique<SharedByAll>(listener.ticket());
  terms_.session_table = shared_->descriptor();
}

void AgentSource::Children::add(const protocol::Header& header) {
  forks += header.forks;
  spawns += header.spawns;
  unheard_forks += header.troubles[static_cast<std::size_t>(protocol::Trouble::child_unheard)];
}

std::optional<protocol::ThreadCounts> AgentSource::end_earlier_image(const Client& client) {
  if (client.request.is_forked != 0) {
    --retired_children_.forks;
    release(client.pid);  // another that had its number, while we were not looking
    return std::nullopt;
  }
  if (const std::optional<ThreadCounters> left = session_.end_earlier_image(client.pid, *this)) {
    return protocol::ThreadCounts{left->time_ns, left->running_ns, left->voluntary_switches,
                                  left->involuntary_switches};
  }
  if (!processes_.contains(client.pid)) {
    --retired_children_.spawns;
    return std::nullopt;
  }
  const protocol::ThreadCounts counts =
      processes_.at(client.pid).end_at_exec(client.request.counts);
  retire(client.pid);
  return counts;
}

// The process's own earlier image would have tried to run it, or its parent.
bool AgentSource::may_follow_unseen_program(const Client& client) const {
  if (client.request.is_forked != 0) return false;
  if (processes_.contains(client.pid)) return processes_.at(client.pid).has_met_obstacle();
  if (client.pid == session_.root_pid()) return root_is_unseen_;
  const auto parent = processes_.find(static_cast<pid_t>(client.request.parent_pid));
  return parent == processes_.end() || parent->second.has_met_obstacle();
}

protocol::Reply AgentSource::first_reply(const Client& client) {
  protocol::Reply reply;
  if (greeting_) {
    const protocol::ThreadCounts& counts = client.request.counts;
    session_.begin(client.describe(), std::min(counts.time_ns - counts.cpu_ns, monotonic_ns()));
    terms_.awaited_pid = client.request.own_pid;
    const std::optional<cpu_set_t>& cpus = session_.settings().affinity;
    if (cpus) sched_setaffinity(client.pid, sizeof *cpus, &*cpus);
    // Nobody would otherwise hear that the profile will be empty.
    const bool is_empty = kernel_trials().ticks == protocol::Ticks::nowhere;
    put(reply.message,
        *greeting_ + (is_empty ? "callsift: " + kernel_trials().tick_limit() + '\n' : ""));
  }
  session_.mark_entered();
  for (const Note& limit : notes_on(kernel_trials(), sink_.run.switches)) sink_.journal.note(limit);
  return reply;
}

// A process that cannot be admitted runs on, with a note.
void AgentSource::admit(Client& client) {
  protocol::Reply reply =
      std::exchange(was_called_, true) ? protocol::Reply{} : first_reply(client);
  reply.terms = terms_;
  const bool is_new_root = client.pid == session_.root_pid() && !processes_.contains(client.pid);
  if (is_new_root) ++retired_children_.spawns;
  const bool brought_memory = static_cast<bool>(client.memory);
  if (!brought_memory && !client.lost_memory && client.has_hung_up()) return;  // it gave up

  Joining joining{.may_follow_unseen_program = may_follow_unseen_program(client),
                  .shared = shared_.get()};
  joining.at_exec = end_earlier_image(client);
  if (is_new_root && joining.at_exec) --retired_children_.spawns;  // the stand-in had it
  joining.process = client.describe();
  const std::string name = joining.process.name;
  const bool is_selected = joining.is_selected =
      session_.admit(joining.process, joining.at_exec.has_value());
  joining.is_recording = is_selected && session_.mode() == Mode::sampling;
  // One that brings memory has found that the terms suit it.
  const Clocks clocks =
      choose_clocks(is_selected ? session_.settings() : RecordSettings{.stacks = false},
                    brought_memory ? ProcessFacts{} : describe_process(client.pid));
  if (clocks.refusal) sink_.journal.note(*clocks.refusal);
  if (is_selected) sink_.run.frequency_hz = std::max(sink_.run.frequency_hz, clocks.frequency_hz);
  try {
    if (client.lost_memory) {
      throw std::system_error(EMFILE, std::generic_category(),
                              "callsift could not take its memory");
    }
    RecordedProcess& process =
        processes_.try_emplace(client.pid, sink_, listener_.ticket(), client, std::move(joining))
            .first->second;
    const Descriptor memory = process.memory().take_file();
    process.set_mode(session_.mode(), monotonic_ns());
    if (client.request.waits == 0) return;
    reply.sampling = brought_memory && is_selected ? terms_.sampling : clocks.sampling;
    reply.sampling.slot_count = process.memory().slot_count();
    reply.libunwind_follows = clocks.sampling.stacks && client.request.needs_libunwind != 0;
    client.answer(reply, brought_memory ? -1 : memory.get());
    if (reply.libunwind_follows) client.answer({}, libunwind_file());
  } catch (const std::system_error& error) {
    sink_.journal.note(name, 1, make_note("not_admitted", name, error.what()));
    reply.sampling = terms_.sampling;
    client.answer(reply);
  }
}

void AgentSource::call_stand_in(const Client& client) {
  const auto own_tid = static_cast<pid_t>(client.request.own_tid);
  const bool shares_our_numbers = std::cmp_equal(client.request.own_pid, client.pid);
  if (client.has_hung_up() || session_.is_over()) return;
  stand_in_.drain();
  try {
    stand_in_.await_exec(
        {client.pid, shares_our_numbers ? own_tid : find_thread(client.pid, own_tid)});
    client.answer({});
  } catch (const std::runtime_error& error) {
    sink_.journal.note(make_note("no_stand_in", "", error.what()));
  }
}

void AgentSource::turn_away(const Client& client) {
  if ((!greeting_ || was_called_) && !session_.is_over()) {
    stand_in_.drain();
    try {
      stand_in_.attach(client.pid);
      stand_in_.drain();  // which reads its counts while it waits
      if (!processes_.contains(client.pid) && client.pid != session_.root_pid())
        --retired_children_.spawns;
      return;
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the note below says so
    }
  }
  if (!was_called_ && client.pid == session_.root_pid()) {
    root_has_old_libc_ = true;
  } else {
    const std::string name = client.describe().name;
    sink_.journal.note(name, 1, note_on(protocol::Obstacle::old_libc, name));
    if (!processes_.contains(client.pid)) --retired_children_.spawns;
  }
  release(client.pid);
}

void AgentSource::answer(Client client) {
  using Kind = protocol::Request::Kind;
  const Kind kind = client.request.kind;
  if (kind == Kind::join) {
    admit(client);
  } else if (kind == Kind::finish) {
    if (!greeting_ || !processes_.contains(client.pid)) return;
    release(client.pid);
    exiting_.push_back(std::move(client));
  } else if (kind == Kind::leave) {
    release(client.pid);
  } else if (kind == Kind::decline) {
    turn_away(client);
  } else if (kind == Kind::stand_in) {
    call_stand_in(client);
  } else if (session_.was_entered()) {
    client.tell(session_.control(kind == Kind::start));
  }
}

void AgentSource::release(pid_t pid) {
  if (!processes_.contains(pid)) return;
  processes_.at(pid).set_mode(Mode::finished, monotonic_ns());
  retire(pid);
}

void AgentSource::retire(pid_t pid) {
  const auto node = processes_.extract(pid);
  node.mapped().add_cost(retired_cost_);
  retired_children_.add(node.mapped().header());
}

std::optional<ThreadCounters> AgentSource::end_at_exec(pid_t pid) {
  if (!processes_.contains(pid)) return std::nullopt;
  RecordedProcess& process = processes_.at(pid);
  const std::optional<ThreadCounters> now = read_counters({pid, pid});
  const protocol::ThreadCounts counts =
      process.end_at_exec({monotonic_ns(), now ? now->running_ns : UINT64_MAX});
  retire(pid);
  return ThreadCounters{counts.time_ns, counts.cpu_ns != UINT64_MAX ? counts.cpu_ns : 0,
                        now ? now->runnable_ns : 0, counts.voluntary_switches,
                        counts.involuntary_switches};
}

void AgentSource::add_processes(std::vector<const Process*>& all) const {
  for (const auto& [pid, process] : processes_) all.push_back(&process.process());
}

void AgentSource::set_mode(Mode mode, std::uint64_t now_ns) {
  for (auto& [pid, process] : processes_) process.set_mode(mode, now_ns);
  update_cost();
}

void AgentSource::add_descriptors(std::vector<pollfd>& watched) const {
  listener_.add_descriptors(watched);
  for (const auto& [pid, process] : processes_) {
    // `poll` refuses more entries than there may be descriptors.
    if (process.exit().descriptor() >= 0) watched.push_back({process.exit().descriptor(), POLLIN});
  }
}

void AgentSource::serve(std::span<const pollfd> polled) {
  std::vector<pid_t> ended;
  for (const pollfd& entry : polled) {
    if (entry.revents == 0) continue;
    const auto found = std::ranges::find(
        processes_, entry.fd, [](const auto& known) { return known.second.exit().descriptor(); });
    if (found != processes_.end()) ended.push_back(found->first);
  }
  hear_clients_and_retire(ended);
}

std::vector<pid_t> AgentSource::ended_unheard() const {
  std::vector<pid_t> pids;
  for (const auto& [pid, process] : processes_) {
    if (process.exit().has_ended_unheard()) pids.push_back(pid);
  }
  return pids;
}

// Only so many at a time: a program can start processes faster than we admit them.
bool AgentSource::hear_clients_and_retire(const std::vector<pid_t>& ended) {
  constexpr int kMostClients = 64;
  bool has_heard_all = false;
  for (int heard = 0; heard < kMostClients && !has_heard_all; ++heard) {
    std::optional<Client> client = listener_.take_client();
    has_heard_all = !client;
    if (client) answer(std::move(*client));
  }
  // The stand-in may have had the programs that they went on to run, and their ends with those.
  if (!ended.empty()) stand_in_.drain();
  for (const pid_t pid : ended) {
    if (!processes_.contains(pid)) continue;
    RecordedProcess& process = processes_.at(pid);
    const protocol::Header& header = process.header();
    // One that called `exec` stays until we have heard all, since its next program may have called.
    if (!has_heard_all && header.exec.tid != 0) continue;
    process.saw_exit();
    const bool has_failed = header.has_succeeded == 0 && header.next_program.front() == '\0';
    session_.saw_end(process.process(), process.exit().killing_signal(), has_failed);
    release(pid);
  }
  return has_heard_all;
}

void AgentSource::await_orphans() {
  for (const auto& [pid, process] : processes_) {
    if (!processes_.contains(static_cast<pid_t>(process.process().parent_pid))) {
      process.header().is_awaited = 1;
    }
  }
}

void AgentSource::drain() {
  if (shared_) shared_->clock.read();
  for (auto& [pid, process] : processes_) process.drain();
  if (const auto ended = ended_unheard(); !ended.empty()) hear_clients_and_retire(ended);
}

void AgentSource::add_watched(std::vector<WatchedProcess*>& watched) {
  for (auto& [pid, process] : processes_) {
    if (WatchedProcess* one = process.watched()) watched.push_back(one);
  }
}

void AgentSource::update_cost() {
  OwnCost cost = retired_cost_;
  for (const auto& [pid, process] : processes_) process.add_cost(cost);
  // Other sources add to it too.
  sink_.run.cost.handler_ns += cost.handler_ns - reported_cost_.handler_ns;
  sink_.run.cost.unwind_ns += cost.unwind_ns - reported_cost_.unwind_ns;
  reported_cost_ = cost;
}

void AgentSource::checkpoint(std::uint64_t now_ns) {
  for (auto& [pid, process] : processes_) process.checkpoint(now_ns);
  update_cost();
}

AgentSource::Children AgentSource::children() const {
  Children all = retired_children_;
  for (const auto& [pid, process] : processes_) all.add(process.header());
  return all;
}

bool AgentSource::has_root() const {
  return std::ranges::count(session_.processes(), session_.root().pid, &Process::pid) != 0;
}

bool AgentSource::expects_children() const {
  const Children all = children();
  return all.forks > 0 || all.spawns > 0;
}

bool AgentSource::goes_on() {
  constexpr int kTurnsForFullQueue = 128;
  constexpr std::uint64_t kForkPatienceNs = 100'000'000;
  for (int turn = 0; turn < kTurnsForFullQueue; ++turn) {
    if (hear_clients_and_retire(ended_unheard())) break;
  }
  session_.serve(-1, 0);
  const std::uint64_t deadline_ns = monotonic_ns() + kForkPatienceNs;
  while (expects_children() && monotonic_ns() < deadline_ns) session_.serve(-1);
  hear_clients_and_retire(ended_unheard());
  return has_processes() || expects_children();
}

void AgentSource::saw_program_end() {
  goes_on();
  // A `fork` that failed is counted too, so only the child can say that it went unheard.
  const Children all = children();
  if (const std::uint64_t unheard = all.unheard_forks + std::max<std::int64_t>(all.spawns, 0)) {
    const Note count = unheard == 1 ? make_note("one_process") : make_note("processes", unheard);
    sink_.journal.note(make_note("children_unheard", count));
  }
}

}  // namespace callsift
