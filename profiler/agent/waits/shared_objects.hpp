// Gives what several processes can wait on a key that is the same in all of them, and finds the
// table that they share.
#pragma once

#include "profiler/protocol/handshake.hpp"
#include "profiler/protocol/session_table.hpp"

namespace callsift::agent {

/// Never null while calls are watched.
extern constinit protocol::SessionTable* session_table;

/// A process that cannot reach the recorder's shares one only with those that it forks.
bool find_session_table(const protocol::Ticket& ticket, const protocol::Terms& terms);

/// What a key is made from, which keeps equal numbers of different things apart.
enum class KeyOf : std::uint8_t {
  memory,
  file_lock,
  inode,
  ports,
  listener,
  local_socket,
  event_counter,
  signals,
  child_end,
  spawn,
  thread_end,
  return_to,
  semaphore_set,
  segment,
  name,
};

/// Even, and never 0.
constexpr std::uint64_t key_of(KeyOf what, std::uint64_t first, std::uint64_t second = 0) {
  const std::uint64_t mixed = protocol::scatter(first * 16 + static_cast<std::uint64_t>(what));
  return (protocol::scatter((mixed ^ mixed >> 32) + second) & ~std::uint64_t{1}) | 2;
}

std::uint64_t hash_of(std::span<const char> bytes);

/// The program has mapped memory that it shares. `base` is the key of the first byte.
void note_shared_memory(std::uint64_t address, std::uint64_t size, std::uint64_t base);
void note_shared_mapping(std::uint64_t address, std::uint64_t size, int file, std::uint64_t offset);
void forget_shared_memory(std::uint64_t address, std::uint64_t size);

extern constinit std::atomic<std::uint32_t> shared_ranges_used;
std::uint64_t search_shared_memory(std::uint64_t address);

/// 0 for private memory.
inline std::uint64_t shared_key_of(std::uint64_t address) {
  return shared_ranges_used.load(std::memory_order_relaxed) == 0 ? 0
                                                                 : search_shared_memory(address);
}

}  // namespace callsift::agent
