// One exchange with the recorder. Sending never waits.
#pragma once

#include <chrono>
#include <string_view>

#include "profiler/protocol/handshake.hpp"

namespace callsift::agent {

class Connection {
 public:
  /// Waits briefly for room in the queue, but only while the process `recorder_pid` is at work.
  explicit Connection(const protocol::Ticket& ticket, std::uint32_t recorder_pid = 0);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Also once the recorder has gone.
  bool is_out_of_reach() const { return !is_open_ && !found_queue_full_; }
  explicit operator bool() const { return is_open_; }

  /// Adds who is asking. `command` and `descriptor` go along.
  bool send(protocol::Request request, std::string_view command = {}, int descriptor = -1) const;

  /// Gives up at once if the process `recorder_pid` is stopped. Passes on what the recorder has to
  /// say. `descriptor` is the one that came along, or -1.
  bool receive(protocol::Reply& reply, int& descriptor, std::uint32_t recorder_pid,
               std::chrono::milliseconds patience) const;

  enum class Answer : std::uint8_t { given, refused, none };
  /// The same for an answer whose content does not matter, and so needs no room on the stack.
  Answer await_answer(std::uint32_t recorder_pid, std::chrono::milliseconds patience) const;

  /// After waiting that long in vain: lets later processes know, until the recorder gets to this
  /// connection. They may be unable to see its state in /proc.
  void mark_as_stalled(std::chrono::milliseconds patience) const;
  bool is_marked_as_stalled(std::chrono::milliseconds patience) const;

 private:
  long receive(msghdr& message, std::uint32_t recorder_pid,
               std::chrono::milliseconds patience) const;

  const protocol::Ticket& ticket_;
  long socket_;
  bool is_open_ = false;
  bool found_queue_full_ = false;
};

/// Writes to the program's standard error.
void say(std::string_view text);

}  // namespace callsift::agent
