#include "profiler/recorder/sources/agent/recorded_process.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "profiler/recorder/sources/agent/agent_notes.hpp"

namespace callsift {

using protocol::Mode;

RecordedProcess::RecordedProcess(RecordingContext& recording, const protocol::Ticket& ticket,
                                 Arrival arrival)
    : memory_(ticket, std::move(arrival.memory)),
      exit_(static_cast<pid_t>(arrival.process.pid), std::move(arrival.pidfd)),
      jit_(recording.journal, static_cast<pid_t>(arrival.process.pid), arrival.own_pid,
           memory_.header().generated_code),
      space_(recording.journal, recording.files, jit_, std::move(arrival.process)),
      accesses_(recording.journal, space_),
      regions_(recording.journal, memory_.header(), space_.id(), space_.process()),
      context_{.journal = recording.journal,
               .calibration = recording.calibration,
               .speed = recording.speed,
               .waits = recording.waits,
               .space = space_,
               .accesses = accesses_,
               .regions = regions_,
               .header = memory_.header(),
               .pid = static_cast<pid_t>(space_.process().pid),
               .own_pid = arrival.own_pid,
               .switches = recording.settings.switches,
               .is_recording = arrival.is_recording && arrival.is_selected,
               .may_follow_unseen_program = arrival.may_follow_unseen_program,
               .main_thread_start = arrival.main_thread_start},
      title_(recording.journal, space_, memory_.header()),
      is_selected_(arrival.is_selected) {
  if (context_.switches && is_selected_) {
    wait_reader_ = std::make_unique<WaitReader>(recording.journal, space_, memory_.header(),
                                                recording.settings.stacks);
  }
}

void RecordedProcess::set_mode(Mode mode, std::uint64_t now_ns) {
  if (!is_selected_) mode = Mode::finished;
  memory_.header().mode = mode;
  drain();
  context_.is_recording = mode == Mode::sampling;
  for (RecordedSlot& slot : slots_) {
    if (context_.is_recording) {
      slot.begin_entry();
    } else {
      slot.end_entry(now_ns, true);
    }
  }
  if (!context_.is_recording) regions_.write();
  if (!context_.is_recording && is_selected_) title_.look();
  if (mode != Mode::finished) return;
  jit_.finish(process());
  note_troubles();
}

protocol::ThreadCounts RecordedProcess::end_at_exec(const protocol::ThreadCounts& next_programs) {
  drain();
  const std::uint64_t caller = memory_.header().exec.tid;
  const protocol::ThreadCounts left = memory_.header().exec.counts;
  const bool is_known =
      caller != 0 && left.time_ns <= next_programs.time_ns && left.cpu_ns <= next_programs.cpu_ns;
  const protocol::ThreadCounts counts = is_known ? left : next_programs;
  for (RecordedSlot& slot : slots_) {
    if (is_known && std::cmp_equal(slot.own_tid(), caller)) slot.end_at_exec(counts);
    slot.end_entry(counts.time_ns, false);
  }
  regions_.write();
  jit_.finish(process());
  note_troubles();
  return counts;
}

void RecordedProcess::add_time_in_exit() {
  drain();
  for (RecordedSlot& slot : slots_) slot.add_time_in_exit();
}

void RecordedProcess::note_unheard_program() {
  const auto& field = memory_.header().next_program;
  const std::string path(field.data(), strnlen(field.data(), field.size()));
  if (!path.empty()) context_.journal.note(path, 1, describe(protocol::Obstacle::none, path));
}

void RecordedProcess::drain() {
  if (!is_selected_) return;
  space_.read_module_log(memory_.header());
  while (protocol::Slot* slot = memory_.map_new_slot()) {
    slots_.emplace_back(context_, *slot);
    regions_.add_slot(*slot);
  }
  for (RecordedSlot& slot : slots_) slot.drain();
  jit_.end_round();
}

bool RecordedProcess::observe(Round round) {
  // After `exec`, what we know of its memory is of a program that is gone.
  if (!wait_reader_ || memory_.header().exec.tid != 0) return false;
  bool is_lively = false;
  for (RecordedSlot& slot : slots_) {
    if (ThreadWatch* watch = slot.watch()) is_lively |= watch->look(*wait_reader_, round);
  }
  return is_lively;
}

std::optional<WatchedProcess> RecordedProcess::watched() {
  if (!wait_reader_) return std::nullopt;
  return WatchedProcess{slots_, *wait_reader_};
}

void RecordedProcess::checkpoint(std::uint64_t now_ns) {
  for (RecordedSlot& slot : slots_) slot.checkpoint(now_ns);
  regions_.checkpoint(now_ns);
  if (context_.is_recording) title_.checkpoint(now_ns);
  jit_.checkpoint(now_ns);
  note_troubles();
}

void RecordedProcess::add_cost(OwnCost& cost) const {
  for (const RecordedSlot& slot : slots_) {
    cost.handler_ns += slot.slot().handler_ns;
    cost.unwind_ns += slot.slot().unwind_ns;
  }
}

void RecordedProcess::note_troubles() {
  const protocol::Header& header = memory_.header();
  for (std::size_t kind = 0; is_selected_ && kind < header.troubles.size(); ++kind) {
    // Those are counted over the whole tree.
    const bool is_unheard =
        static_cast<protocol::Trouble>(kind) == protocol::Trouble::child_unheard;
    if (header.troubles[kind] == 0 || is_unheard) continue;
    context_.journal.note(process(),
                          describe(static_cast<protocol::Trouble>(kind), process().name));
  }
  note_obstacles();
}

bool RecordedProcess::has_met_obstacle() const {
  return std::ranges::any_of(memory_.header().notices,
                             [](const auto& notices) { return notices.programs_used != 0; });
}

void RecordedProcess::note_obstacles() {
  const auto& notices = memory_.header().notices;
  for (std::size_t kind = 1; kind < notices.size(); ++kind) {
    std::string path;
    const auto note_new = [&](const std::atomic<std::uint32_t>& counter, bool is_named) {
      const std::uint32_t runs = counter;
      if (runs == 0 || runs <= runs_noted_[&counter]) return;
      context_.journal.note(path, runs - std::exchange(runs_noted_[&counter], runs),
                            describe(static_cast<protocol::Obstacle>(kind), path), is_named);
    };
    for (const auto& program : notices[kind].programs) {
      if (program.runs == 0) continue;
      path.assign(program.path.data(), strnlen(program.path.data(), program.path.size()));
      note_new(program.runs, true);
    }
    note_new(notices[kind].other_runs, false);
  }
}

}  // namespace callsift
