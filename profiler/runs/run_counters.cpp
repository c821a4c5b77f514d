#include "profiler/runs/run_counters.hpp"

#include <algorithm>

#include "profiler/os/kernel_files.hpp"
#include "profiler/os/proc_files.hpp"

namespace callsift {
namespace {

constexpr const char* kWouldSlow =
    "the program switches so often that counting would slow it; give --counters to count anyway";

/// Without privileges the counter is closed to us, but the scheduler's own count is not.
CounterReading read_migrations(const Counter& counter, pid_t pid) {
  CounterReading reading = counter.read();
  if (reading.value) return reading;
  reading.value = kernel_number(process_folder(pid) + "/sched", "se.nr_migrations");
  if (reading.value) reading.remark.insert(0, "of the first thread only, since ");
  return reading;
}

}  // namespace

RunCounters::RunCounters(const RunRequest& request) {
  // Merely opening one makes every switch on the machine dearer, for about a second.
  const bool withheld = request.counters_would_slow && !request.insists_on_counters;
  const auto counter_of = [withheld](const CounterEvent& event) {
    return withheld ? Counter(std::string(kWouldSlow)) : Counter(event);
  };
  for (const CounterEvent& event : request.counters) counters_.push_back(counter_of(event));
  if (request.count_migrations) migrations_ = counter_of(kMigrationEvent);
}

void RunCounters::read(pid_t program, RunUsage& usage) const {
  if (migrations_) usage.migrations = read_migrations(*migrations_, program);
  for (const Counter& counter : counters_) usage.counters.push_back(counter.read());
  usage.was_counted =
      (migrations_ && migrations_->counts()) || std::ranges::any_of(counters_, &Counter::counts);
}

}  // namespace callsift
