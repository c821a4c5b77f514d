// Another process's memory, as the readers in cpython/ want it. A page is read once until it is
// forgotten.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "profiler/os/descriptor_budget.hpp"
#include "profiler/recorder/x86_64/processor.hpp"

namespace callsift {

class RemoteMemory {
 public:
  /// Forgets all. `task` is any thread that is alive.
  void begin(Task task);
  /// Keeps the pages that were viewed as lasting.
  void forget_changing() { changing_.clear(); }

  const std::byte* view(std::uint64_t address, std::size_t size) {
    return view_in(changing_, address, size);
  }
  const std::byte* view_lasting(std::uint64_t address, std::size_t size) {
    return view_in(lasting_, address, size);
  }
  void doubt(bool) {}

  /// As it is now, without keeping it. False unless all was read.
  bool copy(std::uint64_t address, void* out, std::size_t size) const;

 private:
  using Pages = std::unordered_map<std::uint64_t, std::array<std::byte, kPageSize>>;

  const std::byte* view_in(Pages& pages, std::uint64_t address, std::size_t size);

  Task task_;
  std::optional<TaskFile> file_;
  Pages changing_;
  Pages lasting_;
  std::vector<std::byte> joined_;  // a view of several pages
};

}  // namespace callsift
