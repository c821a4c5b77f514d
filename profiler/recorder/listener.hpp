// The recorder's socket. Hears agents and `callsift control`, and never waits for either.
#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "profiler/protocol/handshake.hpp"
#include "profiler/recorder/descriptor.hpp"

namespace callsift {

/// Someone who has proved a right to ask. Closing the connection unanswered refuses them.
struct Caller {
  Descriptor connection;
  pid_t pid = 0;
  protocol::Request request;

  void answer(const protocol::Reply& reply, int descriptor = -1) const;
};

class Listener {
 public:
  Listener();
  /// Takes over the socket that an agent opened.
  Listener(Descriptor socket, const protocol::Ticket& ticket);

  const protocol::Ticket& ticket() const { return ticket_; }
  void add_descriptors(std::vector<pollfd>& watched) const;
  std::vector<Caller> take_callers();
  /// Later processes are then refused at once, rather than kept waiting.
  void close();

 private:
  bool may_ask(const Caller& caller, uid_t user) const;

  protocol::Ticket ticket_{};
  Descriptor socket_;
  std::vector<Descriptor> silent_;
};

}  // namespace callsift
