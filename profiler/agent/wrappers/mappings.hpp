// What the wrappers of `mprotect`, `munmap` and their like do, for `syscall` to do too.
#pragma once

#include <cstdint>

namespace callsift::agent {

void before_mapping_changes(std::uint64_t address, std::uint64_t size);

}  // namespace callsift::agent
