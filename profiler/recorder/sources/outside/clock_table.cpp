#include "profiler/recorder/sources/outside/clock_table.hpp"

namespace callsift {

ClockNumber ClockTable::open(Task task, const ClockPlan& plan, TaskClock::Role role) {
  Entry opened{++last_number_, task.pid, task.tid,
               role,           0,        TaskClock(rings_, task.tid, plan, role)};
  if (role.is_usual()) {
    const std::optional<Schedule> schedule = read_schedule(open_task_file(task, "schedstat"));
    opened.cpu_before_ns = schedule ? schedule->running_ns : 0;
    by_thread_[task.tid] = last_number_;
  }
  const Entry& entry = entries_.emplace(last_number_, std::move(opened)).first->second;
  for (const std::uint64_t id : entry.clock.event_ids()) by_event_[id] = &entry;
  return last_number_;
}

void ClockTable::close(ClockNumber number) {
  const Entry* entry = find(number);
  if (entry == nullptr) return;
  for (const std::uint64_t id : entry->clock.event_ids()) by_event_.erase(id);
  if (of_thread(entry->tid) == entry) by_thread_.erase(entry->tid);
  if (entry->role.is_usual()) closed_cpu_ns_ += entry->clock.cpu_ns();
  entries_.erase(number);
}

void ClockTable::close_deserted_of(pid_t pid, const std::set<ClockNumber>& in_use) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    const Entry& entry = (next++)->second;
    if (entry.pid == pid && !in_use.contains(entry.number) && entry.clock.is_deserted())
      close(entry.number);
  }
}

std::uint64_t ClockTable::cpu_ns() const {
  std::uint64_t sum = closed_cpu_ns_;
  for (const auto& [number, entry] : entries_)
    sum += entry.role.is_usual() ? entry.clock.cpu_ns() : 0;
  return sum;
}

// Their last records may still be in the rings, so each is closed only the second time.
void ClockTable::close_deserted(const std::function<bool(pid_t)>& is_in_use) {
  for (const ClockNumber number : std::exchange(deserted_, {})) close(number);
  for (const auto& [number, entry] : entries_) {
    if (!is_in_use(entry.tid) && entry.clock.is_deserted()) deserted_.push_back(number);
  }
}

const ClockTable::Entry* ClockTable::find(ClockNumber number) const {
  const auto found = entries_.find(number);
  return found != entries_.end() ? &found->second : nullptr;
}

const ClockTable::Entry* ClockTable::of_event(std::uint64_t event_id) const {
  const auto found = by_event_.find(event_id);
  return found != by_event_.end() ? found->second : nullptr;
}

const ClockTable::Entry* ClockTable::of_thread(pid_t tid) const {
  const auto found = by_thread_.find(tid);
  return found != by_thread_.end() ? find(found->second) : nullptr;
}

}  // namespace callsift
