// Which code one process has where, as the kernel has reported it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "profiler/recorder/process/address_space.hpp"
#include "profiler/recorder/sources/outside/stacks/code_files.hpp"

namespace callsift {

class CodeMap {
 public:
  CodeMap(CodeFiles& files, FileView view) : files_(files), view_(std::move(view)) {}
  /// For a forked child.
  CodeMap(const CodeMap& parents, pid_t pid);

  const FileView& view() const { return view_; }
  unwinder::RuleCache& rules() const { return files_.rules(); }

  /// It takes the place of any code that was there. The kernel does not report unmapping.
  void add(const MapsLine& line);

  /// These modules and later ones are added to `space`, which must outlive this map.
  void enter_into(AddressSpace& space);
  /// Null for a frame outside every module.
  MappedModule* module_of(unwinder::Frame frame) const;

  LoadedCode* code_at(std::uint64_t address) const;
  bool read(std::uint64_t address, std::uint64_t& word) const;

  std::uint64_t fiber_root = 0;

 private:
  struct Entry {
    std::shared_ptr<LoadedCode> loaded;
    MappedModule* module = nullptr;
  };

  const Entry* entry_at(std::uint64_t address) const;
  void enter(Entry& entry);

  CodeFiles& files_;
  FileView view_;
  AddressSpace* space_ = nullptr;
  std::vector<Entry> entries_;  // by address
};

}  // namespace callsift
