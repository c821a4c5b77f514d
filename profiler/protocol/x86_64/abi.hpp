// How ELF files and the kernel name this architecture.
#pragma once

#include <elf.h>
#include <linux/audit.h>

namespace callsift::protocol {

inline constexpr Elf64_Half kElfMachine = EM_X86_64;
inline constexpr unsigned kSeccompArchitecture = AUDIT_ARCH_X86_64;
inline constexpr const char* kLoaderName = "ld-linux-x86-64.so";

constexpr bool stores_address(Elf64_Xword relocation) {
  return relocation == R_X86_64_GLOB_DAT || relocation == R_X86_64_64;
}

}  // namespace callsift::protocol
