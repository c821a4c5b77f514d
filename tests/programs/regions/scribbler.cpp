// Overwrites all that it shares with the recorder about regions, as a stray pointer might.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>
#include <span>
#include <string>

#include "include/callsift.h"
#include "profiler/protocol/shared_memory.hpp"
#include "tests/programs/work.h"

namespace protocol = callsift::protocol;

int main() {
  CALLSIFT_BEGIN("sound");
  CALLSIFT_END("sound");
  std::mt19937_64 random;
  const auto scribble = [&](auto& victim) {
    std::ranges::generate(std::span(reinterpret_cast<std::uint64_t*>(&victim), sizeof victim / 8),
                          std::ref(random));
  };
  protocol::Slot* own_slot = nullptr;
  int hits = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    unsigned long begin = 0, end = 0, offset = 0;
    if (line.find("memfd:callsift") == std::string::npos ||
        std::sscanf(line.c_str(), "%lx-%lx %*s %lx", &begin, &end, &offset) != 3) {
      continue;
    }
    // Neighbours may have been joined into one mapping.
    const auto at = [&](std::size_t wanted) {
      return wanted >= offset && wanted - offset < end - begin ? begin + (wanted - offset) : 0;
    };
    if (auto* header = reinterpret_cast<protocol::Header*>(at(0))) {
      scribble(header->regions.paths);
      header->regions.paths[0] = protocol::path_key(1, 0);  // its own outer path
      ++hits;
    }
    if (const auto first = at(protocol::slot_offset(0))) {
      own_slot = reinterpret_cast<protocol::Slot*>(first);
    }
    if (auto* slot = reinterpret_cast<protocol::Slot*>(at(protocol::slot_offset(1)))) {
      scribble(slot->ring);
      hits += static_cast<int>(slot->holds_tallies);
    }
  }
  if (own_slot == nullptr || hits != 2) return 1;
  for (const protocol::RegionPath path : {1U, 2U, 8192U, 8193U, 1U << 31}) {
    own_slot->region_path = path;
    burn(0.03);
  }
  CALLSIFT_BEGIN("sound");
  CALLSIFT_END("sound");
}
