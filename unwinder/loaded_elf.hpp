// Reads what unwinding and naming need to know of an ELF file from its image in memory.
#pragma once

#include "unwinder/target.hpp"

namespace callsift::unwinder {

struct LoadedElf {
  std::uint64_t bias = 0;  // runtime address minus ELF address
  std::uint64_t end = 0;
  // Less than `end` if a hole follows the code. In the loader or a program, the kernel may map
  // another library there.
  std::uint64_t code_end = 0;
  std::uint64_t first_mapping_end = 0;
  std::uint64_t dynamic = 0;
  std::uint64_t eh_frame_hdr = 0;
  // The segment that holds the unwind tables, if it is neither code nor writable.
  std::uint64_t tables_begin = 0;
  std::uint64_t tables_end = 0;
  std::uint64_t build_id = 0;  // the address of its bytes
  std::uint32_t build_id_size = 0;
};

/// `begin` is where the start of the file is mapped. False if no 64-bit ELF file is there.
bool describe_loaded_elf(Target& target, std::uint64_t begin, LoadedElf& elf);

/// May touch up to 7 bytes beyond the range.
bool read_bytes(Target& target, std::uint64_t address, void* out, std::size_t size);

}  // namespace callsift::unwinder
