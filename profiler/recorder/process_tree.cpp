#include "profiler/recorder/process_tree.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/recorder/agent_library.hpp"

namespace callsift {

using protocol::Mode;

// A process that is new to us counts from its birth: it can hardly have waited for anything yet.
Books ProcessTree::main_thread_start(pid_t pid, bool follows_exec) const {
  const Books now = read_books({pid, pid}).value_or(Books{monotonic_ns()});
  if (follows_exec) return now;
  return {std::max(now.time_ns - now.running_ns - now.runnable_ns, recording_.journal.origin_ns())};
}

void ProcessTree::admit(const Caller& caller, protocol::Reply reply) {
  const RecordSettings& settings = recording_.settings;
  const protocol::Request& request = caller.request;
  if (request.is_forked != 0) --forks_outstanding_;
  const bool follows_exec = contains(caller.pid);
  if (follows_exec) {
    processes_.at(caller.pid).end_at_exec(monotonic_ns());
    retire(caller.pid);
  }
  ProcessFacts facts = describe_process(caller.pid);
  if (!follows_exec) ++holders_[caller.pid];
  facts.process.pid_reuse = holders_[caller.pid] - 1;
  const std::string name = facts.process.name;
  const bool is_selected = !settings.selects_process || settings.selects_process(name);
  const Clocks clocks =
      choose_clocks(is_selected ? settings : RecordSettings{.stacks = false}, facts);
  if (!clocks.refusal.empty()) recording_.journal.note(clocks.refusal);
  has_selected_any_ = has_selected_any_ || is_selected;
  if (is_selected) frequency_hz_ = std::max(frequency_hz_, clocks.frequency_hz);
  try {
    Arrival arrival{std::move(facts.process), static_cast<pid_t>(request.own_pid),
                    main_thread_start(caller.pid, follows_exec), is_selected};
    RecordedProcess& process =
        processes_.try_emplace(caller.pid, recording_, ticket_, std::move(arrival)).first->second;
    process.set_mode(mode_, monotonic_ns());
    reply.sampling = clocks.sampling;
    reply.sampling.slot_count = process.memory().slot_count();
    reply.recorder_pid = getpid();
    reply.libunwind_follows = clocks.sampling.stacks && request.is_forked == 0;
    caller.answer(reply, process.memory().descriptor());
    if (reply.libunwind_follows) caller.answer({}, libunwind_file());
  } catch (const std::system_error& error) {
    recording_.journal.note(name, 1, fmt::format("'{}' was not profiled: {}.", name, error.what()));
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
  forks_outstanding_ += node.mapped().memory().header().forks;
}

void ProcessTree::set_mode(Mode mode, std::uint64_t now_ns) {
  mode_ = mode;
  for (auto& [pid, process] : processes_) process.set_mode(mode, now_ns);
}

void ProcessTree::add_descriptors(std::vector<pollfd>& watched) const {
  for (const auto& [pid, process] : processes_) {
    watched.push_back({process.exit().descriptor(), POLLIN});
  }
}

void ProcessTree::retire_ended(std::span<const pollfd> polled) {
  for (const pollfd& entry : polled) {
    if (entry.revents == 0) continue;
    const auto ended = std::ranges::find(
        processes_, entry.fd, [](const auto& known) { return known.second.exit().descriptor(); });
    if (ended != processes_.end()) retire_at_exit(ended->first);
  }
}

void ProcessTree::retire_ended_unheard() {
  for (auto next = processes_.begin(); next != processes_.end();) {
    const auto& [pid, process] = *next++;
    if (process.exit().has_ended_unheard()) retire_at_exit(pid);
  }
}

void ProcessTree::retire_at_exit(pid_t pid) {
  RecordedProcess& ended = processes_.at(pid);
  ended.note_unheard_program();
  const int signal = ended.exit().killing_signal();
  const Process& process = ended.process();
  if (pid == root_ && process.pid_reuse == 0) {
    root_signal_ = signal;
  } else if (is_violent(signal) && ended.is_selected()) {
    recording_.journal.note(
        process, fmt::format("The child '{}' {}.", process.name, describe_killing(signal)));
  }
  release(pid);
}

void ProcessTree::drain() {
  for (auto& [pid, process] : processes_) process.drain();
}

bool ProcessTree::observe() {
  bool is_lively = false;
  for (auto& [pid, process] : processes_) is_lively |= process.observe();
  return is_lively;
}

void ProcessTree::checkpoint(std::uint64_t now_ns) {
  for (auto& [pid, process] : processes_) process.checkpoint(now_ns);
}

std::vector<Process> ProcessTree::living() const {
  std::vector<Process> living;
  living.reserve(processes_.size());
  for (const auto& [pid, process] : processes_) living.push_back(process.process());
  return living;
}

bool ProcessTree::expects_children() const {
  std::int64_t outstanding = forks_outstanding_;
  for (const auto& [pid, process] : processes_) outstanding += process.memory().header().forks;
  return outstanding > 0;
}

OwnCost ProcessTree::cost() const {
  OwnCost cost = retired_cost_;
  for (const auto& [pid, process] : processes_) process.add_cost(cost);
  return cost;
}

}  // namespace callsift
