#include "profiler/recorder/sources/agent/agent_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/notes/make_note.hpp"
#include "model/signals.hpp"
#include "profiler/recorder/sources/agent/arrival.hpp"
#include "profiler/recorder/sources/installed_files.hpp"

namespace callsift {

using protocol::Mode;

void ProcessTree::Children::add(const protocol::Header& header) {
  forks += header.forks;
  spawns += header.spawns;
  unheard_forks += header.troubles[static_cast<std::size_t>(protocol::Trouble::child_unheard)];
}

std::optional<protocol::ThreadCounts> ProcessTree::end_earlier_image(const Caller& caller) {
  if (caller.request.is_forked != 0) {
    --retired_children_.forks;
    release(caller.pid);  // another that had its number, while we were not looking
    return std::nullopt;
  }
  if (!contains(caller.pid)) {
    --retired_children_.spawns;
    return std::nullopt;
  }
  const protocol::ThreadCounts counts =
      processes_.at(caller.pid).end_at_exec(caller.request.counts);
  retire(caller.pid);
  return counts;
}

// The process's own earlier image would have tried to run it, or its parent.
bool ProcessTree::may_follow_unseen_program(const Caller& caller) const {
  if (caller.request.is_forked != 0) return false;
  if (contains(caller.pid)) return processes_.at(caller.pid).has_met_obstacle();
  if (caller.pid == root_) return root_is_unseen_;
  const auto parent = processes_.find(static_cast<pid_t>(caller.request.parent_pid));
  return parent == processes_.end() || parent->second.has_met_obstacle();
}

void ProcessTree::admit(Caller caller, protocol::Reply reply) {
  const RecordSettings& settings = recording_.settings;
  const protocol::Request& request = caller.request;
  const bool brought_memory = static_cast<bool>(caller.memory);
  if (!brought_memory && !caller.lost_memory && caller.has_hung_up()) return;  // it gave up
  const bool may_follow_unseen = may_follow_unseen_program(caller);
  const std::optional<protocol::ThreadCounts> at_exec = end_earlier_image(caller);
  // One that brings memory has found that the terms suit it.
  ProcessFacts facts = brought_memory ? ProcessFacts{} : describe_process(caller.pid);
  facts.process = process_of(caller);
  if (!at_exec) ++holders_[caller.pid];
  facts.process.pid_reuse = holders_[caller.pid] - 1;
  const std::string name = facts.process.name;
  const bool is_selected = !settings.selects_process || settings.selects_process(name);
  const Clocks clocks =
      choose_clocks(is_selected ? settings : RecordSettings{.stacks = false}, facts);
  if (!clocks.refusal.empty()) recording_.journal.note(clocks.refusal);
  has_selected_any_ = has_selected_any_ || is_selected;
  if (is_selected) frequency_hz_ = std::max(frequency_hz_, clocks.frequency_hz);
  try {
    if (caller.lost_memory) {
      throw std::system_error(EMFILE, std::generic_category(),
                              "callsift could not take its memory");
    }
    Arrival arrival{
        .process = std::move(facts.process),
        .own_pid = static_cast<pid_t>(request.own_pid),
        .main_thread_start = counts_at_start(caller, at_exec, recording_.journal.origin_ns()),
        .is_selected = is_selected,
        .memory = std::move(caller.memory),
        .pidfd = std::move(caller.process),
        .is_recording = mode_ == Mode::sampling,
        .may_follow_unseen_program = may_follow_unseen};
    RecordedProcess& process =
        processes_.try_emplace(caller.pid, recording_, ticket_, std::move(arrival)).first->second;
    const Descriptor memory = process.take_memory_file();
    process.set_mode(mode_, monotonic_ns());
    if (request.waits == 0) return;
    reply.sampling = brought_memory && is_selected ? reply.terms.sampling : clocks.sampling;
    reply.sampling.slot_count = process.memory().slot_count();
    reply.libunwind_follows = clocks.sampling.stacks && request.needs_libunwind != 0;
    caller.answer(reply, brought_memory ? -1 : memory.get());
    if (reply.libunwind_follows) caller.answer({}, libunwind_file());
  } catch (const std::system_error& error) {
    recording_.journal.note(name, 1, fmt::format("'{}' was not profiled: {}.", name, error.what()));
    reply.sampling = reply.terms.sampling;
    caller.answer(reply);
  }
}

void ProcessTree::release(pid_t pid) {
  if (!contains(pid)) return;
  processes_.at(pid).set_mode(Mode::finished, monotonic_ns());
  retire(pid);
}

void ProcessTree::retire(pid_t pid) {
  const auto node = processes_.extract(pid);
  node.mapped().add_cost(retired_cost_);
  retired_children_.add(node.mapped().memory().header());
}

void ProcessTree::set_mode(Mode mode, std::uint64_t now_ns) {
  mode_ = mode;
  for (auto& [pid, process] : processes_) process.set_mode(mode, now_ns);
}

void ProcessTree::add_descriptors(std::vector<pollfd>& watched) const {
  for (const auto& [pid, process] : processes_) {
    // `poll` refuses more entries than there may be descriptors.
    if (process.exit().descriptor() >= 0) watched.push_back({process.exit().descriptor(), POLLIN});
  }
}

std::vector<pid_t> ProcessTree::ended(std::span<const pollfd> polled) const {
  std::vector<pid_t> pids;
  for (const pollfd& entry : polled) {
    if (entry.revents == 0) continue;
    const auto found = std::ranges::find(
        processes_, entry.fd, [](const auto& known) { return known.second.exit().descriptor(); });
    if (found != processes_.end()) pids.push_back(found->first);
  }
  return pids;
}

std::vector<pid_t> ProcessTree::ended_unheard() const {
  std::vector<pid_t> pids;
  for (const auto& [pid, process] : processes_) {
    if (process.exit().has_ended_unheard()) pids.push_back(pid);
  }
  return pids;
}

void ProcessTree::retire_ended(const std::vector<pid_t>& ended, bool has_heard_all) {
  for (const pid_t pid : ended) {
    if (!contains(pid)) continue;
    if (!has_heard_all && processes_.at(pid).memory().header().exec.tid != 0) continue;
    retire_at_exit(pid);
  }
}

void ProcessTree::await_orphans() {
  for (const auto& [pid, process] : processes_) {
    if (!contains(static_cast<pid_t>(process.process().parent_pid))) {
      process.memory().header().is_awaited = 1;
    }
  }
}

void ProcessTree::retire_at_exit(pid_t pid) {
  RecordedProcess& ended = processes_.at(pid);
  ended.note_unheard_program();
  ended.add_time_in_exit();
  const int signal = ended.exit().killing_signal();
  const Process& process = ended.process();
  if (pid == root_ && process.pid_reuse == 0) {
    root_signal_ = signal;
  } else if (ended.is_selected()) {
    const protocol::Header& header = ended.memory().header();
    if (header.has_succeeded == 0 && header.next_program.front() == '\0') ++failed_children_;
    if (is_violent(signal)) {
      recording_.journal.note(
          process, fmt::format("{} '{}' {}.", "The child", process.name, describe_killing(signal)));
    }
  }
  release(pid);
}

void ProcessTree::drain() {
  for (auto& [pid, process] : processes_) process.drain();
}

bool ProcessTree::observe(Round round) {
  bool is_lively = false;
  std::vector<WatchedProcess> all;
  for (auto& [pid, process] : processes_) {
    is_lively |= process.observe(round);
    if (const std::optional<WatchedProcess> watched = process.watched()) all.push_back(*watched);
  }
  blame_holders(all, round);
  return is_lively;
}

void ProcessTree::checkpoint(std::uint64_t now_ns) {
  for (auto& [pid, process] : processes_) process.checkpoint(now_ns);
  recording_.waits.brief_threads.checkpoint(now_ns);
}

std::vector<Process> ProcessTree::living() const {
  std::vector<Process> living;
  living.reserve(processes_.size());
  for (const auto& [pid, process] : processes_) living.push_back(process.process());
  return living;
}

ProcessTree::Children ProcessTree::children() const {
  Children all = retired_children_;
  for (const auto& [pid, process] : processes_) all.add(process.memory().header());
  return all;
}

bool ProcessTree::expects_children() const {
  const Children all = children();
  return all.forks > 0 || all.spawns > 0;
}

// A `fork` that failed is counted too, so only the child can say that it went unheard.
std::uint64_t ProcessTree::unheard_children() const {
  const Children all = children();
  return all.unheard_forks + std::max<std::int64_t>(all.spawns, 0);
}

OwnCost ProcessTree::cost() const {
  OwnCost cost = retired_cost_;
  for (const auto& [pid, process] : processes_) process.add_cost(cost);
  return cost;
}

}  // namespace callsift
