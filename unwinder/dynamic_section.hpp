// Reads the symbols and relocations of an ELF object that is mapped in this process. It needs no
// help from the loader, takes no lock and allocates nothing.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <span>

namespace callsift::unwinder {

class DynamicSection {
 public:
  /// `bias` is a runtime address minus its ELF address.
  DynamicSection(std::uint64_t bias, const Elf64_Dyn* entries);

  /// The address of what the object defines under `name`, in its default version. Null if nothing.
  void* find(const char* name) const;

  bool defines(const char* name) const { return definition_of(name) != nullptr; }
  /// Its entry in the table of versions, or null.
  const Elf64_Half* version_of(const char* name) const;

  /// Those of data, then those of the PLT.
  const std::array<std::span<const Elf64_Rela>, 2>& relocations() const { return relocations_; }
  /// Relative ones in the packed form of DT_RELR.
  std::span<const std::uint64_t> packed_relocations() const { return packed_; }

  const Elf64_Sym& symbol_of(const Elf64_Rela& relocation) const {
    return symbols_[ELF64_R_SYM(relocation.r_info)];
  }
  const char* name_of(const Elf64_Sym& symbol) const { return names_ + symbol.st_name; }

 private:
  template <class Visit>
  void for_each_candidate(const char* name, Visit visit) const;
  const Elf64_Sym* definition_of(const char* name) const;

  std::uint64_t bias_;
  const Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const Elf64_Half* versions_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* old_hash_ = nullptr;
  std::array<std::span<const Elf64_Rela>, 2> relocations_;
  std::span<const std::uint64_t> packed_;
};

/// For names. Unlike `strcmp`, it cannot lead into a sanitizer that has not started yet.
constexpr bool is_same_name(const char* left, const char* right) {
  for (; *left == *right; ++left, ++right) {
    if (*left == '\0') return true;
  }
  return false;
}

}  // namespace callsift::unwinder
