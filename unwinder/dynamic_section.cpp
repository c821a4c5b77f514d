#include "unwinder/dynamic_section.hpp"

#include <algorithm>

#include "unwinder/symbol_hashes.hpp"

namespace callsift::unwinder {
namespace {

// Older headers lack them.
constexpr Elf64_Sxword kPackedSizeTag = 35;  // DT_RELRSZ
constexpr Elf64_Sxword kPackedTag = 36;      // DT_RELR

constexpr Elf64_Half kNotTheDefaultVersion = 0x8000;

}  // namespace

DynamicSection::DynamicSection(std::uint64_t bias, const Elf64_Dyn* entries) : bias_(bias) {
  // In one pass, since the agent does this for every function that it looks up.
  std::array<std::uint64_t, kPackedTag + 1> plain{};
  std::uint64_t versions = 0;
  std::uint64_t gnu_table = 0;
  for (const Elf64_Dyn* entry = entries; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag > 0 && entry->d_tag <= kPackedTag) plain[entry->d_tag] = entry->d_un.d_val;
    if (entry->d_tag == DT_VERSYM) versions = entry->d_un.d_val;
    if (entry->d_tag == DT_GNU_HASH) gnu_table = entry->d_un.d_val;
  }
  const auto value = [&](Elf64_Sxword tag) {
    if (tag <= kPackedTag) return plain[tag];
    return tag == DT_VERSYM ? versions : gnu_table;
  };
  // glibc has added the bias to some entries, but not all. The bias may have wrapped round, as that
  // of an old vDSO does, so take whichever reading lies nearer.
  const auto distance = [&](std::uint64_t place) {
    const std::uint64_t ahead = place - reinterpret_cast<std::uint64_t>(entries);
    return std::min(ahead, -ahead);
  };
  const auto address = [&](Elf64_Sxword tag) {
    const std::uint64_t found = value(tag);
    const bool lacks_bias = found != 0 && distance(found + bias) < distance(found);
    return reinterpret_cast<const void*>(lacks_bias ? found + bias : found);
  };
  const auto relocations = [&](Elf64_Sxword tag, Elf64_Sxword size_tag) {
    return std::span(static_cast<const Elf64_Rela*>(address(tag)),
                     value(size_tag) / sizeof(Elf64_Rela));
  };
  symbols_ = static_cast<const Elf64_Sym*>(address(DT_SYMTAB));
  names_ = static_cast<const char*>(address(DT_STRTAB));
  versions_ = static_cast<const Elf64_Half*>(address(DT_VERSYM));
  gnu_hash_ = static_cast<const std::uint32_t*>(address(DT_GNU_HASH));
  old_hash_ = static_cast<const std::uint32_t*>(address(DT_HASH));
  relocations_ = {relocations(DT_RELA, DT_RELASZ), relocations(DT_JMPREL, DT_PLTRELSZ)};
  packed_ = {static_cast<const std::uint64_t*>(address(kPackedTag)), value(kPackedSizeTag) / 8};
}

template <class Visit>
void DynamicSection::for_each_candidate(const char* name, Visit visit) const {
  if (gnu_hash_ != nullptr && gnu_hash_[0] != 0) {
    // The counts of buckets, of unlisted symbols and of a filter's words; a shift; then the filter.
    const std::uint32_t* buckets = gnu_hash_ + 4 + 2 * std::size_t{gnu_hash_[2]};
    const std::uint32_t* hashes = buckets + gnu_hash_[0];
    const std::uint32_t wanted = gnu_hash(name);
    for (std::uint32_t index = buckets[wanted % gnu_hash_[0]]; index != 0;) {
      const std::uint32_t hash = hashes[index - gnu_hash_[1]];
      if ((hash ^ wanted) >> 1 == 0) visit(index);
      index = (hash & 1) != 0 ? 0 : index + 1;
    }
  } else if (old_hash_ != nullptr && old_hash_[0] != 0) {
    const std::uint32_t* buckets = old_hash_ + 2;
    const std::uint32_t* next = buckets + old_hash_[0];
    for (auto index = buckets[old_hash(name) % old_hash_[0]]; index != 0; index = next[index]) {
      visit(index);
    }
  }
}

const Elf64_Sym* DynamicSection::definition_of(const char* name) const {
  const Elf64_Sym* found = nullptr;
  for_each_candidate(name, [&](std::uint32_t index) {
    const Elf64_Sym& symbol = symbols_[index];
    if (symbol.st_shndx == SHN_UNDEF || !is_same_name(name_of(symbol), name)) return;
    // A function that has been withdrawn has no default, and then any version is the right one.
    const bool is_default = versions_ == nullptr || (versions_[index] & kNotTheDefaultVersion) == 0;
    if (is_default || found == nullptr) found = &symbol;
  });
  return found;
}

const Elf64_Half* DynamicSection::version_of(const char* name) const {
  const Elf64_Sym* found = definition_of(name);
  return found != nullptr && versions_ != nullptr ? &versions_[found - symbols_] : nullptr;
}

void* DynamicSection::find(const char* name) const {
  const Elf64_Sym* found = definition_of(name);
  if (found == nullptr) return nullptr;
  const std::uint64_t address = bias_ + found->st_value;
  return ELF64_ST_TYPE(found->st_info) == STT_GNU_IFUNC ? reinterpret_cast<void* (*)()>(address)()
                                                        : reinterpret_cast<void*>(address);
}

}  // namespace callsift::unwinder
