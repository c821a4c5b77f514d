#include "profiler/recorder/start/launched_run.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "formats/recording/reader.hpp"
#include "model/notes/make_note.hpp"
#include "profiler/recorder/sources/agent/agent_notes.hpp"
#include "profiler/recorder/sources/agent/control.hpp"
#include "profiler/recorder/start/stand_in.hpp"

namespace callsift {
namespace {

std::uint64_t to_ns(const timeval& time) {
  return time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_usec * std::uint64_t{1000};
}

}  // namespace

LaunchedRun::LaunchedRun(const RecordSettings& settings, const std::vector<std::string>& command)
    : settings_(settings),
      name_(command.front()),
      files_(settings.output, settings.exports),
      session_(settings, files_, sampling_facts(settings)),
      outside_(session_, !settings.from_outside),
      agent_(session_, listener_, library_.preload_name(), stand_in_by(outside_)) {
  session_.add(agent_);
  session_.add(outside_);
  // Orphans then become our children, so that we know when the last has ended.
  if (settings.wait_children) prctl(PR_SET_CHILD_SUBREAPER, 1);
  program_ = launch(command,
                    {listener_.ticket(), settings.from_outside ? nullptr : &agent_.terms(),
                     settings.affinity, [this](pid_t pid) { sample_from_outside(pid); }},
                    relay_);
  session_.begin({.pid = static_cast<std::uint32_t>(program_.pid),
                  .name = std::filesystem::path(name_).filename(),
                  .command = command},
                 program_.start_ns);
  if (is_sampled_from_outside_) program_.obstacle = protocol::Obstacle::none;
  if (program_.obstacle != protocol::Obstacle::none) agent_.expect_unseen_root();
}

void LaunchedRun::sample_from_outside(pid_t pid) {
  try {
    outside_.await_exec({pid, pid});
  } catch (const std::runtime_error& error) {
    if (settings_.from_outside) throw;
    outside_refusal_ = make_note("not_from_outside", "", error.what());
    return;
  }
  is_sampled_from_outside_ = true;
  post_signpost(listener_.ticket());
}

bool LaunchedRun::reap() {
  for (;;) {
    int status = 0;
    rusage usage{};
    const pid_t ended = wait4(-1, &status, WNOHANG, &usage);
    if (ended <= 0) return ended == 0;
    ending_.time_ns = monotonic_ns();
    ending_.tree_cpu_ns += to_ns(usage.ru_utime) + to_ns(usage.ru_stime);
    if (ended != program_.pid) continue;
    ending_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    ending_.exit_status = ending_.signal != 0 ? 128 + ending_.signal : WEXITSTATUS(status);
  }
}

void LaunchedRun::record() {
  for (bool goes_on = true; goes_on && !session_.is_over();) {
    if (!session_.serve(relay_.descriptor())) continue;
    const bool is_told_to_end = relay_.pass_on(has_ended() ? 0 : program_.pid) && has_ended();
    outside_.drain();  // while the counts of those that have ended can still be read
    const bool has_children = reap();
    goes_on = !has_ended() || (settings_.wait_children && has_children && !is_told_to_end);
  }
  if (!has_ended() || settings_.wait_children) ending_.time_ns = monotonic_ns();
  if (!session_.was_entered()) agent_.goes_on();  // its word may still be in the queue
  if (agent_.root_has_old_libc()) program_.obstacle = protocol::Obstacle::old_libc;
  Note obstacle = note_on(program_.obstacle, name_);
  if (outside_refusal_) obstacle.more.push_back(*outside_refusal_);
  if (!session_.was_entered()) {
    std::string why = wording_of(obstacle);
    if (ending_.signal != 0) why += " It " + describe_killing(ending_.signal) + '.';
    throw std::runtime_error(why);
  }
  if (program_.obstacle != protocol::Obstacle::none) {
    session_.sink().journal.note(name_, 1, obstacle);
  }
  session_.end(ending_);
  listener_.close();
}

int LaunchedRun::wait() {
  listener_.close();
  while (reap() && !has_ended()) {
    pollfd signals{relay_.descriptor(), POLLIN};
    poll(&signals, 1, -1);
    relay_.pass_on(program_.pid);
  }
  return ending_.exit_status.value_or(0);
}

std::optional<std::string> LaunchedRun::deliver_again() {
  const std::filesystem::path file = files_.file().handle();
  if (std::error_code missing; hard_link_count(file) != 0 || exists(files_.recording(), missing)) {
    return std::nullopt;
  }
  files_.require_intact();
  std::optional<std::string> move = files_.restore();
  if (settings_.exports && !exists(files_.callgrind())) {
    files_.write_export(read_recording(file, SampleDetail::merged));
  }
  return move;
}

}  // namespace callsift
