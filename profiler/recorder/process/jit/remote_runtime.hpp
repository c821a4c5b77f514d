// The runtime that makes code in another process, if it is one that we know, and that code as it
// lately was.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "profiler/os/descriptor_budget.hpp"
#include "profiler/recorder/x86_64/processor.hpp"
#include "unwinder/runtimes/jvm_layout.hpp"

namespace callsift {

class RemoteRuntime final : private unwinder::Target {
 public:
  explicit RemoteRuntime(pid_t pid) : pid_(pid) {}

  /// `begin` is where the start of the file is mapped.
  void saw_module(const std::string& path, std::uint64_t begin);
  /// That of the JVM's, or 0.
  std::uint64_t jvm_library() const { return library_; }

  unwinder::Runtime view();
  /// The address of what one of its modules exports under that name, or 0.
  std::uint64_t find(const char* name);
  bool is_jvms_code(std::uint64_t address) const {
    return is_known_ && layout_.heap_holding(address);
  }
  /// Has each page read afresh at its next use. One that no longer can be keeps its last content,
  /// which serves the samples that arrive after the process has ended.
  void end_round() { ++round_; }

 private:
  struct Page {
    std::array<std::byte, kPageSize + 8> bytes{};  // with a word of the next
    std::uint64_t round = 0;
    bool is_there = false;
  };

  bool read(std::uint64_t address, std::uint64_t& word) override;
  const unwinder::CodeModule* module_at(std::uint64_t) override { return nullptr; }

  pid_t pid_;
  std::uint64_t library_ = 0;
  std::optional<TaskFile> memory_;
  std::vector<std::uint64_t> modules_;
  std::size_t searched_ = 0;  // of those, for an engine
  unwinder::Engine engine_ = unwinder::Engine::none;
  unwinder::JvmSearch search_;
  unwinder::JvmLayout layout_;
  bool is_known_ = false;
  std::uint64_t round_ = 1;
  std::uint64_t sought_in_round_ = 0;
  std::unordered_map<std::uint64_t, Page> pages_;
};

}  // namespace callsift
