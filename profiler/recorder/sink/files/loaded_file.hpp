// An ELF file as it lies in the memory of a live process, which is all that is left of a library
// that was replaced on disk.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "profiler/os/proc_files.hpp"

namespace callsift {

class LoadedFile {
 public:
  /// `code` is an executable line of `maps`. Nothing if it is no part of a loaded ELF file, or the
  /// memory may not be read.
  static std::optional<LoadedFile> find(Task task, std::span<const MapsLine> maps,
                                        const MapsLine& code);

  /// Whether `file` has other program headers or notes, among which is the build ID.
  bool differs_from(const Descriptor& file) const;

  /// A file in memory with each segment at its offset, and the sections that name and unwind the
  /// code. Not valid if that fails.
  Descriptor rebuild() const;

 private:
  bool read_headers(std::uint64_t address);
  bool copy_segment(const Elf64_Phdr& segment, std::span<std::byte> image) const;

  Descriptor memory_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::uint64_t bias_ = 0;
};

/// Not valid if there is no room for it.
Descriptor memory_file_with(std::span<const std::byte> image);

}  // namespace callsift
