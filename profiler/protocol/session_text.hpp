// The value of the session variable: the ticket, and then the terms if they are known.
#pragma once

#include "profiler/protocol/handshake.hpp"

namespace callsift::protocol {

using SessionText = std::array<char, sizeof(TicketText) + 2 * sizeof(Terms)>;

SessionText to_text(const Ticket& ticket, const Terms& terms);

/// False if `text` holds a ticket alone, or the terms of another version.
bool parse_terms(const char* text, Terms& terms);

/// Tells a file from another that has its path in another mount namespace. 0 for a bad descriptor.
std::uint64_t identity_of_file(int descriptor);

}  // namespace callsift::protocol
