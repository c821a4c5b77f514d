// Asks the loader which library holds an address, without taking its lock. glibc 2.35 has a call
// for that. With an older one we follow the lists that it keeps for debuggers, which another thread
// may be changing or freeing meanwhile.
#pragma once

#include <array>
#include <cstdint>

namespace callsift::agent {

class InProcessTarget;

struct AddressRange {
  std::uint64_t begin;
  std::uint64_t end;

  bool contains(std::uint64_t address) const { return begin <= address && address < end; }
};

struct LoadedLibrary {
  std::uint64_t begin = 0;
  std::uint64_t dynamic = 0;   // the address of its dynamic section
  const char* name = nullptr;  // the loader's, so only good while it is loaded
  std::uint64_t bias = 0;
  std::uint64_t end = 0;  // 0 if the loader does not say
};

/// For one walk.
class LoaderSearch {
 public:
  bool find(InProcessTarget& memory, std::uint64_t address, LoadedLibrary& library);

 private:
  bool search_lists(InProcessTarget& memory, std::uint64_t address, LoadedLibrary& library);

  // Where this walk has found no library.
  std::array<AddressRange, 4> gaps_{};
  unsigned gap_count_ = 0;
};

}  // namespace callsift::agent
