// Code and unwind tables, read from a file that processes have mapped. That needs no right to their
// memory, and works after they have ended.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/profile.hpp"
#include "profiler/os/descriptor.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/x86_64/processor.hpp"
#include "unwinder/target.hpp"

namespace callsift {

/// A file at one address.
struct Placement {
  std::uint64_t bias = 0;
  std::uint64_t begin = 0;  // of all its segments
  std::uint64_t end = 0;
  unwinder::CodeModule code;
};

class CodeFile {
 public:
  /// Both must outlive it.
  CodeFile(const Module& module, const Descriptor& descriptor);

  Placement place(std::uint64_t bias) const;
  /// By one of its mappings of code. If the file cannot be read, that is all that is known of it.
  Placement place(const MapsLine& line) const;

  /// The ELF address of its dynamic section, or 0.
  std::uint64_t dynamic_section() const;

  /// At an ELF address, in the segments that the process can change, or else in the others.
  bool read(std::uint64_t address, std::uint64_t& word, bool is_writable = false);

 private:
  // With a word of the next, so that any word lies within one.
  using Page = std::array<std::byte, kPageSize + 8>;

  bool read_bytes(void* out, std::size_t size, std::uint64_t offset) const;

  const Module& module_;
  const Descriptor& descriptor_;
  std::vector<Elf64_Phdr> segments_;
  std::unordered_map<std::uint64_t, Page> pages_;
};

}  // namespace callsift
