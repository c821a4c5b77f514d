// The recorder's socket. Hears agents and `callsift control`, and never waits for either.
#pragma once

#include <poll.h>

#include <deque>
#include <optional>
#include <vector>

#include "profiler/os/descriptor.hpp"
#include "profiler/protocol/handshake.hpp"
#include "profiler/recorder/sources/agent/socket_file.hpp"

namespace callsift {

/// Someone who has proved a right to ask. Closing the connection unanswered refuses them.
struct Caller {
  Descriptor connection;
  pid_t pid = 0;
  protocol::Request request;
  std::string command;
  Descriptor memory;
  Descriptor process;        // a pidfd, where the kernel gives one even for a process that is gone
  bool lost_memory = false;  // it brought some, and we had no descriptor to spare

  bool has_hung_up() const;
  void answer(const protocol::Reply& reply, int descriptor = -1) const;
};

class Listener {
 public:
  Listener();
  /// Takes over the socket that an agent opened.
  Listener(Descriptor socket, const protocol::Ticket& ticket);

  const protocol::Ticket& ticket() const { return ticket_; }
  void add_descriptors(std::vector<pollfd>& watched) const;
  /// The earliest that has not been taken, if there is one. One process's come in their order.
  std::optional<Caller> take_caller();
  /// Later processes are then refused at once, rather than kept waiting.
  void close();

 private:
  void listen_in_folders();
  Descriptor accept_next();
  std::optional<Caller> hear(Descriptor& connection);
  bool may_ask(const Caller& caller, uid_t user) const;

  protocol::Ticket ticket_{};
  Descriptor socket_;
  std::deque<SocketFile> files_;
  Descriptor from_afar_;  // accepted at one of those, and waiting for its turn
  std::deque<Descriptor> silent_;
  std::vector<char> command_ = std::vector<char>(protocol::kLongestCommand);
};

}  // namespace callsift
