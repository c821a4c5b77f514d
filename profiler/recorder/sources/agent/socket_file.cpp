#include "profiler/recorder/sources/agent/socket_file.hpp"

#include <sys/stat.h>

namespace callsift {

SocketFile::SocketFile(const protocol::Ticket& ticket, std::string_view folder)
    : socket_(protocol::listen_at(ticket, folder)) {
  socket_address(ticket, folder, address_);
  // A child may have become another user. As with the abstract name, the secret is the guard.
  if (socket_) chmod(address_.sun_path, 0666);
}

SocketFile::~SocketFile() {
  if (socket_) unlink(address_.sun_path);
}

}  // namespace callsift
