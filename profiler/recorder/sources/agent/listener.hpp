// The recorder's socket. Hears agents and `callsift control`, and never waits for either.
#pragma once

#include <poll.h>

#include <deque>
#include <optional>
#include <vector>

#include "model/profile.hpp"
#include "profiler/os/descriptor.hpp"
#include "profiler/protocol/handshake.hpp"

namespace callsift {

/// Someone who has proved a right to ask. Closing the connection unanswered refuses them.
struct Client {
  Descriptor connection;
  pid_t pid = 0;
  protocol::Request request;
  std::string command;
  Descriptor memory;
  Descriptor process;        // a pidfd, where the kernel gives one even for a process that is gone
  bool lost_memory = false;  // it brought some, and we had no descriptor to spare

  /// It may have ended long ago, so this goes by what it has said, and not by /proc.
  Process describe() const;
  bool has_hung_up() const;
  void tell(std::string_view text) const;
  void answer(const protocol::Reply& reply, int descriptor = -1) const;
};

class Listener {
 public:
  Listener();
  /// Takes over the socket that the agent opened which started us. Throws if none did.
  static Listener inherited();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { close(); }

  const protocol::Ticket& ticket() const { return ticket_; }
  void add_descriptors(std::vector<pollfd>& watched) const;
  /// The earliest that has not been taken, if there is one. One process's come in their order.
  std::optional<Client> take_client();
  /// Later processes are then refused at once, rather than kept waiting.
  void close();

 private:
  Listener(Descriptor socket, const protocol::Ticket& ticket);
  void listen_in_folders();
  Descriptor accept_next();
  std::optional<Client> hear(Descriptor& connection);
  bool may_ask(const Client& client, uid_t user) const;

  protocol::Ticket ticket_{};
  Descriptor socket_;
  std::vector<std::pair<Descriptor, std::string>> files_;  // sockets with a path
  Descriptor from_afar_;  // accepted at one of those, and waiting for its turn
  std::deque<Descriptor> silent_;
  std::vector<char> command_ = std::vector<char>(protocol::kLongestCommand);
};

}  // namespace callsift
