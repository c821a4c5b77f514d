#include "profiler/recorder/preloaded_run.hpp"

#include <fmt/format.h>
#include <sys/signalfd.h>

#include <csignal>

#include "formats/printable.hpp"
#include "profiler/recorder/agent_library.hpp"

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
    const std::vector<Caller> callers = listener.take_callers();
    if (!callers.empty())
      return tell(callers.front(), line_for(fmt::format("not profiling: {}", reason)));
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

void record(Session& session, OutputFiles& files, const Judge& judge) {
  const Descriptor termination = listen_for_termination();
  const std::uint64_t deadline_ns =
      monotonic_ns() + kFirstCallPatienceMs * std::uint64_t{1'000'000};
  while (!session.was_entered() || (session.has_root() && !session.leaver())) {
    if (session.serve(termination.get())) break;
    if (!session.was_entered() && monotonic_ns() > deadline_ns) break;
  }
  if (!session.was_entered()) return;
  const std::optional<Caller>& leaver = session.leaver();
  session.end({.time_ns = monotonic_ns(), .tree_cpu_ns = leaver ? leaver->request.tree_cpu_ns : 0});
  std::string message;
  try {
    for (const std::string& failure : conclude(session, files, judge).failures) {
      message += line_for(failure);
    }
  } catch (const std::runtime_error& error) {
    message = line_for(error.what());
  }
  if (leaver) tell(*leaver, message);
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
