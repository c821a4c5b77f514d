#include "profiler/recorder/start/preloaded_run.hpp"

#include <fmt/format.h>

#include "formats/recording/reader.hpp"
#include "model/text/printable.hpp"
#include "profiler/recorder/sources/agent/agent_source.hpp"
#include "profiler/recorder/sources/installed_files.hpp"
#include "profiler/recorder/start/stand_in.hpp"
#include "profiler/recorder/start/termination.hpp"

namespace callsift {
namespace {

constexpr int kFirstCallPatienceMs = 5000;

std::string line_for(std::string_view sentence) {
  return fmt::format("callsift: {}\n", printable(sentence));
}

void refuse(Listener& listener, std::string_view reason) {
  for (std::vector<pollfd> watched;; watched.clear()) {
    listener.add_descriptors(watched);
    if (poll(watched.data(), watched.size(), kFirstCallPatienceMs) <= 0) return;
    if (const std::optional<Client> client = listener.take_client()) {
      return client->tell(line_for(fmt::format("not profiling: {}", reason)));
    }
  }
}

// Whoever started the program counts on both files once it has exited, whatever it leaves behind.
void export_so_far(Session& session, const OutputFiles& files) {
  session.checkpoint(monotonic_ns());
  if (!session.settings().exports) return;
  try {
    Profile profile = read_recording(files.file().handle(), SampleDetail::merged);
    name_profile(profile, session.sink().files.open_modules(),
                 session.sink().files.with_containers(session.settings().naming));
    files.write_export(profile);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the last export says so
  }
}

// False if the recording is to end before the program does.
bool follow_program(Session& session, const AgentSource& agent, int termination) {
  const std::uint64_t deadline_ns =
      monotonic_ns() + kFirstCallPatienceMs * std::uint64_t{1'000'000};
  while (session.was_entered() ? agent.has_root() : monotonic_ns() < deadline_ns) {
    // A failure can only be told to the program, as it exits.
    if (session.serve(termination) || (session.is_over() && session.failure().empty())) {
      return false;
    }
  }
  return true;
}

// Returns those that wait for the files.
std::vector<Client> follow_descendants(Session& session, AgentSource& agent, int termination) {
  constexpr std::uint64_t kLateChildPatienceNs = 2'000'000'000;
  for (std::uint64_t last_seen_ns = monotonic_ns();;) {
    agent.await_orphans();
    if (session.serve(termination) || session.is_over()) return agent.take_exiting();
    std::vector<Client> exiting = agent.take_exiting();
    if (!exiting.empty() && !agent.goes_on()) return exiting;
    if (agent.has_processes() || !exiting.empty()) {
      last_seen_ns = monotonic_ns();
    } else if (!agent.expects_children() || monotonic_ns() > last_seen_ns + kLateChildPatienceNs) {
      return {};
    }
  }
}

void record(Session& session, AgentSource& agent, Listener& listener, OutputFiles& files,
            const Judge& judge) {
  const Descriptor termination = listen_for({SIGTERM, SIGINT});
  const bool has_left = follow_program(session, agent, termination.get());
  if (!session.was_entered()) return;
  Ending ending{.time_ns = monotonic_ns()};
  std::vector<Client> exiting = agent.take_exiting();
  if (!exiting.empty()) ending.tree_cpu_ns = exiting.front().request.tree_cpu_ns;
  if (has_left && session.settings().wait_children && !session.is_over() && agent.goes_on()) {
    export_so_far(session, files);
    exiting.clear();
    exiting = follow_descendants(session, agent, termination.get());
    ending.time_ns = monotonic_ns();
  }
  session.end(ending);
  listener.close();
  std::string message;
  try {
    for (const std::string& failure : write_final_files(session, files, judge).failures) {
      message += line_for(failure);
    }
  } catch (const std::runtime_error& error) {
    message = line_for(error.what());
  }
  for (const Client& client : exiting) client.tell(message);
}

}  // namespace

void serve_preloaded_program(const RecordSettings& settings,
                             const std::vector<std::string>& remarks, const Judge& judge) {
  Listener listener = Listener::inherited();
  std::string greeting;
  for (const std::string& remark : remarks) greeting += line_for(remark);
  std::optional<AgentLibrary> library;
  std::optional<OutputFiles> files;
  std::optional<Session> session;
  try {
    library.emplace();
    files.emplace(settings.output, settings.exports);
    session.emplace(settings, *files, sampling_facts(settings));
  } catch (const std::runtime_error& error) {
    return refuse(listener, error.what());
  }
  OutsideSource outside(*session, true);
  AgentSource agent(*session, listener, library->preload_name(), stand_in_by(outside));
  session->add(agent);
  session->add(outside);
  agent.begin_with_first_client(greeting);
  record(*session, agent, listener, *files, judge);
}

}  // namespace callsift
