// The recorder's end of the memory that it shares with one process.
#pragma once

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "profiler/os/descriptor.hpp"
#include "profiler/protocol/handshake.hpp"
#include "profiler/protocol/shared_memory.hpp"

namespace callsift {

/// The text in a field that the program may have left without its null.
template <std::size_t kSize>
std::string text_in(const std::array<char, kSize>& field) {
  return {field.data(), strnlen(field.data(), kSize)};
}

template <std::size_t kSize>
void put(std::array<char, kSize>& field, std::string_view text) {
  text.copy(field.data(), kSize - 1);
}

class AgentMemory {
 public:
  /// Takes the file that the agent has `brought`, or makes one. Throws std::system_error.
  AgentMemory(const protocol::Ticket& ticket, Descriptor brought);

  /// It is needed only to hand the memory over.
  Descriptor take_file() { return std::move(file_); }
  std::uint32_t slot_count() const { return slot_count_; }
  protocol::Header& header() const { return *static_cast<protocol::Header*>(header_.get()); }

  /// The next slot that the agent has taken into use, or null. It lives as long as this object.
  protocol::Slot* map_new_slot();

 private:
  struct Unmap {
    std::size_t size;
    void operator()(void* address) const;
  };
  using Mapped = std::unique_ptr<void, Unmap>;

  Mapped map(std::size_t offset, std::size_t size) const;

  Descriptor file_;
  std::uint32_t slot_count_;
  Mapped header_;
  Mapped rest_of_file_;  // its first page
  std::vector<Mapped> slots_;
};

}  // namespace callsift
