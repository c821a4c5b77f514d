// Section headers are never loaded. This makes them anew, from what the loader itself goes by.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace callsift {

/// `image` has the segments, at their file offsets, of a file that was loaded at `bias`. It gains
/// sections for its notes, code, dynamic symbols and unwind tables, as far as they are sound.
void add_section_headers(std::vector<std::byte>& image, std::span<const Elf64_Phdr> segments,
                         std::uint64_t bias);

}  // namespace callsift
