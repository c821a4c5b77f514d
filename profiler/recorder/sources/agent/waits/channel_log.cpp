#include "profiler/recorder/sources/agent/waits/channel_log.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

namespace callsift {
namespace {

using protocol::Channel;
using protocol::Channels;

std::string address_text(std::string_view bytes, bool with_port) {
  sockaddr_storage address{};
  std::memcpy(&address, bytes.data(), std::min(bytes.size(), sizeof address));
  if (address.ss_family == AF_UNIX) {
    const std::string_view path = bytes.substr(std::min(bytes.size(), sizeof(sa_family_t)));
    if (path.starts_with('\0')) return fmt::format("@{}", path.substr(1));
    return std::string(path.substr(0, path.find('\0')));
  }
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&address), sizeof address, host.data(), host.size(),
              port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  const bool has_colons = address.ss_family == AF_INET6;
  return fmt::format("{}{}{}:{}", has_colons ? "[" : "", host.data(), has_colons ? "]" : "",
                     with_port ? port.data() : "*");
}

}  // namespace

std::string ChannelLog::name_of(std::uint64_t channel) const {
  if (channel >= Channels::kMost) return std::string(kOtherFiles);
  const Channel& entry = channels_.entries.at(channel);
  const Channel::Form form = entry.form;
  const std::string name(entry.name.data(),
                         std::min<std::size_t>(entry.name_size, entry.name.size()));
  switch (form) {
    case Channel::Form::path:
      return name.size() == entry.name.size() ? "..." + name : name;
    case Channel::Form::peer:
    case Channel::Form::peers_of_host:
      return "peer " + address_text(name, form == Channel::Form::peer);
    case Channel::Form::own_address:
      return "clients of " + address_text(name, true);
    default:
      return std::string(kOtherFiles);
  }
}

void ChannelLog::write_counts(const CounterClock& clock) {
  written_calls_.resize(
      std::min<std::size_t>(std::size_t{channels_.named} + Channels::kOthers + 1, Channels::kMost));
  for (std::size_t channel = Channels::kOthers; channel < written_calls_.size(); ++channel) {
    std::size_t index = 0;
    for (const WaitKind kind : {WaitKind::reading, WaitKind::writing, WaitKind::syncing}) {
      const auto& [thread, first, others] = channels_.entries.at(channel).tallies.at(index);
      const std::uint64_t calls = first.calls + others.calls;
      if (std::exchange(written_calls_[channel].at(index++), calls) == calls) continue;
      journal_.writer().add(Traffic{space_.named_object(kind, name_of(channel)), calls,
                                    first.bytes + others.bytes,
                                    clock.length_ns(first.cycles + others.cycles)});
    }
  }
}

}  // namespace callsift
