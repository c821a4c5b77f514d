// The hashes of the two tables by which an ELF file's symbols are looked up.
#pragma once

#include <cstdint>

namespace callsift::unwinder {

constexpr std::uint32_t gnu_hash(const char* name) {
  std::uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  return hash;
}

constexpr std::uint32_t old_hash(const char* name) {
  std::uint32_t hash = 0;
  for (; *name != '\0'; ++name) {
    hash = hash * 16 + static_cast<unsigned char>(*name);
    hash ^= hash >> 24 & 0xf0;
  }
  return hash & 0x0fffffff;
}

}  // namespace callsift::unwinder
