#include "profiler/recorder/sources/agent/control.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "profiler/os/proc_files.hpp"
#include "profiler/protocol/shared_file.hpp"

namespace callsift {
namespace {

using namespace std::chrono_literals;

// A recorder that is itself being recorded maps its own recorder's memory too, above its own.
std::optional<protocol::Ticket> find_recorder(pid_t pid) {
  const std::string prefix = fmt::format("/memfd:{}", protocol::kMemoryNamePrefix);
  for (const MapsLine& line : read_maps({pid, pid})) {
    if (line.path.starts_with(prefix)) {
      return protocol::Ticket{std::strtoull(&line.path[prefix.size()], nullptr, 16)};
    }
  }
  return std::nullopt;
}

protocol::Ticket await_recorder(pid_t pid) {
  // A script may ask a moment after it has started `record`.
  for (int tries = 0; tries < 100; ++tries) {
    if (kill(pid, 0) != 0) {
      throw std::runtime_error(
          errno == ESRCH
              ? fmt::format("there is no process {}.", pid)
              : fmt::format("process {} belongs to another user. Run this as that user.", pid));
    }
    // One that is sampled from outside shares no memory, but its recorder is above it.
    for (pid_t one = pid; one > 0;
         one = static_cast<pid_t>(describe_process(one).process.parent_pid)) {
      if (const std::optional<protocol::Ticket> ticket = find_recorder(one)) return *ticket;
    }
    std::this_thread::sleep_for(10ms);
  }

  throw std::runtime_error(fmt::format(
      "process {} is not being recorded. Start it with `callsift record --paused`.", pid));
}

}  // namespace

void post_signpost(const protocol::Ticket& ticket) {
  const Descriptor file(make_shared_file(ticket, 0));
  [[maybe_unused]] const void* kept = mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file.get(), 0);
}

std::string control_recording(pid_t pid, bool starts) {
  using Kind = protocol::Request::Kind;
  sockaddr_un address;
  const socklen_t length = socket_address(await_recorder(pid), protocol::kAbstractPlace, address);
  const Descriptor line(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 10};
  setsockopt(line.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(line.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const protocol::Request request{.kind = starts ? Kind::start : Kind::stop};
  protocol::Reply reply;
  if (connect(line.get(), reinterpret_cast<const sockaddr*>(&address), length) != 0 ||
      send(line.get(), &request, sizeof request, MSG_NOSIGNAL) < 0 ||
      recv(line.get(), &reply, sizeof reply, 0) != sizeof reply) {
    throw std::runtime_error(fmt::format(
        "the recorder of process {} does not answer: it has finished, or is another user's.", pid));
  }
  return {reply.message.data(), strnlen(reply.message.data(), reply.message.size())};
}

}  // namespace callsift
