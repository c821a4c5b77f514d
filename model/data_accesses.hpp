// The part of the profile model that `record --sharing` adds: which memory each sample was using.
// Indices refer to the tables of profile.hpp.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace callsift {

/// rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, then r8 to r15: the order in which x86 encodes them.
using GeneralRegisters = std::array<std::uint64_t, 16>;

/// What the instructions round a sampled address say about the data in use.
enum class Decoding : std::uint8_t {
  access = 0,
  no_access = 1,    // none of them uses memory that threads could share
  overwritten = 2,  // a register that held the address has changed since
  unclear = 3,      // the code cannot be read or decoded, or needs more than these registers
};

/// One instruction's use of memory, at base + index * scale + displacement.
struct MemoryOperand {
  static constexpr std::uint8_t kNoRegister = 16;

  std::uint64_t displacement = 0;
  std::uint8_t base = kNoRegister;
  std::uint8_t index = kNoRegister;
  std::uint8_t scale = 0;
  std::uint8_t size = 0;
  bool writes = false;
  bool is_atomic = false;

  std::uint64_t address(const GeneralRegisters& registers) const {
    return (base < kNoRegister ? registers[base] : 0) +
           (index < kNoRegister ? registers[index] * scale : 0) + displacement;
  }
  bool operator==(const MemoryOperand&) const = default;
};

/// A sampled address with the code that was round it. Other code at that address is another site.
struct AccessSite {
  std::uint64_t address = 0;  // at run time
  std::uint32_t bytes_before = 0;
  std::string code;
  Decoding decoding = Decoding::unclear;
  // With Decoding::access only.
  std::uint32_t location = UINT32_MAX;  // of the instruction that uses memory
  MemoryOperand operand;

  bool operator==(const AccessSite&) const = default;
};

/// One sample, with its registers reduced to the address that they give.
struct DataAccess {
  std::uint64_t time_ns = 0;
  std::uint64_t weight = 0;
  std::uint64_t address = 0;  // 0 unless its site has an access
  std::uint32_t thread = 0;
  std::uint32_t site = 0;

  bool operator==(const DataAccess&) const = default;
};

/// A line of a process's memory map. Of two that overlap, the later one counts.
struct MemoryArea {
  std::uint32_t process = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::string name;  // a path, or as "[heap]"; empty for anonymous memory

  bool operator==(const MemoryArea&) const = default;
};

/// The name of some bytes of static data.
struct DataName {
  std::uint32_t module = 0;
  std::uint64_t address = 0;  // the ELF file's own
  std::string variable;       // "totals"
  std::string member;         // "[2].hits", or without debug information "+0x28"; may be empty

  bool operator==(const DataName&) const = default;
};

struct DataAccesses {
  std::vector<AccessSite> sites;
  std::vector<DataAccess> samples;
  std::vector<MemoryArea> areas;
  std::vector<DataName> names;  // of two for one address, the later one counts

  bool operator==(const DataAccesses&) const = default;
};

}  // namespace callsift
