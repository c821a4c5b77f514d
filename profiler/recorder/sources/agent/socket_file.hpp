// A listening socket with a name in the file system, which it gives up when it closes.
#pragma once

#include <string>

#include "profiler/os/descriptor.hpp"
#include "profiler/protocol/handshake.hpp"

namespace callsift {

class SocketFile {
 public:
  /// Has no descriptor if `folder` is missing, or cannot be written to.
  SocketFile(const protocol::Ticket& ticket, std::string_view folder);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

  int descriptor() const { return socket_.get(); }

 private:
  Descriptor socket_;
  sockaddr_un address_{};
};

}  // namespace callsift
