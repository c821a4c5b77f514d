#include "profiler/recorder/start/preloaded_run.hpp"

#include <fmt/format.h>
#include <sys/signalfd.h>

#include <csignal>

#include "formats/callgrind/writer.hpp"
#include "formats/recording/reader.hpp"
#include "model/text/printable.hpp"
#include "profiler/recorder/sources/installed_files.hpp"

namespace callsift {
namespace {

constexpr int kFirstCallPatienceMs = 5000;

std::string line_for(std::string_view sentence) {
  return fmt::format("callsift: {}\n", printable(sentence));
}

void tell(const Caller& caller, std::string_view text) {
  protocol::Reply reply;
  text.copy(reply.message.data(), reply.message.size() - 1);
  caller.answer(reply);
}

void refuse(Listener& listener, std::string_view reason) {
  for (std::vector<pollfd> watched;; watched.clear()) {
    listener.add_descriptors(watched);
    if (poll(watched.data(), watched.size(), kFirstCallPatienceMs) <= 0) return;
    if (const std::optional<Caller> caller = listener.take_caller()) {
      return tell(*caller, line_for(fmt::format("not profiling: {}", reason)));
    }
  }
}

// We were started with every signal blocked. These two end the recording.
Descriptor listen_for_termination() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

// Whoever started the program counts on both files once it has exited, whatever it leaves behind.
void export_so_far(Session& session, const OutputFiles& files) {
  RecordingContext& recording = session.recording();
  session.flush();
  if (!recording.settings.exports) return;
  try {
    Profile profile = read_recording(files.file().handle(), SampleDetail::merged);
    name_profile(profile, recording.files.open_modules(), recording.settings.naming);
    write_file(files.callgrind(), [&](std::ostream& out) { write_callgrind(profile, out); });
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the last export says so
  }
}

// False if the recording is to end before the program does.
bool follow_program(Session& session, int termination) {
  const std::uint64_t deadline_ns =
      monotonic_ns() + kFirstCallPatienceMs * std::uint64_t{1'000'000};
  while (session.was_entered() ? session.has_root() : monotonic_ns() < deadline_ns) {
    // A failure can only be told to the program, as it exits.
    if (session.serve(termination) || (session.is_over() && session.failure().empty())) {
      return false;
    }
  }
  return true;
}

// Returns those that wait for the files.
std::vector<Caller> follow_descendants(Session& session, int termination) {
  constexpr std::uint64_t kLateChildPatienceNs = 2'000'000'000;
  for (std::uint64_t last_seen_ns = monotonic_ns();;) {
    session.await_orphans();
    if (session.serve(termination) || session.is_over()) return session.take_leavers();
    std::vector<Caller> leavers = session.take_leavers();
    if (!leavers.empty() && !session.goes_on()) return leavers;
    if (session.has_processes() || !leavers.empty()) {
      last_seen_ns = monotonic_ns();
    } else if (!session.expects_children() ||
               monotonic_ns() > last_seen_ns + kLateChildPatienceNs) {
      return {};
    }
  }
}

void record(Session& session, OutputFiles& files, const Judge& judge) {
  const Descriptor termination = listen_for_termination();
  const bool has_left = follow_program(session, termination.get());
  if (!session.was_entered()) return;
  Ending ending{.time_ns = monotonic_ns()};
  std::vector<Caller> leavers = session.take_leavers();
  if (!leavers.empty()) ending.tree_cpu_ns = leavers.front().request.tree_cpu_ns;
  if (has_left && session.recording().settings.wait_children && !session.is_over() &&
      session.goes_on()) {
    export_so_far(session, files);
    leavers.clear();
    leavers = follow_descendants(session, termination.get());
    ending.time_ns = monotonic_ns();
  }
  session.end(ending);
  std::string message;
  try {
    for (const std::string& failure : write_final_files(session, files, judge).failures) {
      message += line_for(failure);
    }
  } catch (const std::runtime_error& error) {
    message = line_for(error.what());
  }
  for (const Caller& leaver : leavers) tell(leaver, message);
}

}  // namespace

void serve_preloaded_program(const RecordSettings& settings,
                             const std::vector<std::string>& remarks, const Judge& judge) {
  protocol::Ticket ticket{};
  if (!parse_ticket(std::getenv(protocol::kSessionVariable), ticket)) {
    throw std::runtime_error("only libcallsift.so runs this command. Use `callsift record`.");
  }
  Listener listener(Descriptor(protocol::kListenerDescriptor), ticket);
  std::string greeting;
  for (const std::string& remark : remarks) greeting += line_for(remark);
  std::optional<AgentLibrary> agent;
  std::optional<OutputFiles> files;
  std::optional<Session> session;
  try {
    agent.emplace();
    files.emplace(settings.output, settings.exports);
    session.emplace(settings, *files, listener, agent->preload_name());
  } catch (const std::runtime_error& error) {
    return refuse(listener, error.what());
  }
  session->begin_with_first_caller(greeting);
  record(*session, *files, judge);
}

}  // namespace callsift
