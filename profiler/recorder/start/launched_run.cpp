#include "profiler/recorder/start/launched_run.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "formats/recording/reader.hpp"
#include "profiler/recorder/sources/agent/agent_notes.hpp"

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
      agent_(session_, listener_, library_.preload_name()) {
  session_.add(agent_);
  // Orphans then become our children, so that we know when the last has ended.
  if (settings.wait_children) prctl(PR_SET_CHILD_SUBREAPER, 1);
  program_ = launch(command, listener_.ticket(), agent_.terms(), relay_, settings.affinity);
  session_.begin({.pid = static_cast<std::uint32_t>(program_.pid),
                  .name = std::filesystem::path(name_).filename(),
                  .command = command},
                 program_.start_ns);
  if (program_.obstacle != protocol::Obstacle::none) agent_.expect_unseen_root();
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
    const bool has_children = reap();
    goes_on = !has_ended() || (settings_.wait_children && has_children && !is_told_to_end);
  }
  if (!has_ended() || settings_.wait_children) ending_.time_ns = monotonic_ns();
  if (!session_.was_entered()) agent_.goes_on();  // its word may still be in the queue
  if (agent_.root_has_old_libc()) program_.obstacle = protocol::Obstacle::old_libc;
  if (!session_.was_entered()) {
    std::string why = wording_of(note_on(program_.obstacle, name_));
    if (ending_.signal != 0) why += " It " + describe_killing(ending_.signal) + '.';
    throw std::runtime_error(why);
  }
  if (program_.obstacle != protocol::Obstacle::none) {
    session_.sink().journal.note(name_, 1, note_on(program_.obstacle, name_));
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
