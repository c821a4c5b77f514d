// The files, pipes and peers that a process has used, with exact counts of its calls on each.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace callsift::protocol {

struct Channel {
  /// For `path`, the name is text. For the others it is a `sockaddr`.
  enum class Form : std::uint8_t { unwritten, path, peer, peers_of_host, own_address };

  struct Tally {
    std::atomic<std::uint64_t> calls;
    std::atomic<std::uint64_t> bytes;
    std::atomic<std::uint64_t> cycles;
  };

  /// The first thread to come counts without locked instructions, apart from all others.
  struct Tallies {
    std::atomic<std::uint64_t> first_thread;
    Tally of_first, of_others;
  };

  std::array<Tallies, 3> tallies;  // reading, writing and syncing
  std::uint64_t hash;              // of the whole name, of which only the end may have found room
  std::atomic<Form> form;
  std::uint8_t name_size;
  std::array<char, 238> name;
};

struct Channels {
  static constexpr std::uint32_t kMost = 4096;
  /// Stands for all those that there was no time or room to name.
  static constexpr std::uint16_t kOthers = 1;

  std::atomic<std::uint32_t> named;  // these follow kOthers; it may count past the end
  std::array<Channel, kMost> entries;
  std::array<std::atomic<std::uint16_t>, 2 * kMost> by_hash;
};

}  // namespace callsift::protocol
