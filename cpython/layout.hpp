// Where each version of CPython keeps the fields that we read, in a 64-bit build with the GIL.
// A test compares every number with that version's headers.
#pragma once

#include <array>
#include <cstdint>

namespace callsift::cpython {

inline constexpr unsigned kOldestMinor = 9;
inline constexpr unsigned kNewestMinor = 14;

// Alike in all of them.
inline constexpr unsigned kTypeOffset = 8;
inline constexpr unsigned kSizeOffset = 16;  // of a string too
inline constexpr unsigned kTypeNameOffset = 24;
inline constexpr unsigned kBytesOffset = 32;
inline constexpr unsigned kTextStateOffset = 32;
inline constexpr unsigned kKindBits = 0x1c, kCompactBit = 0x20, kAsciiBit = 0x40;
inline constexpr unsigned kNextThreadOffset = 8;
inline constexpr unsigned kGilHolderOffset = 8, kGilLockedOffset = 16, kGilConditionOffset = 32;
inline constexpr unsigned kGilSize = 208;

/// Offsets in bytes. One that a version lacks is 0.
struct Layout {
  using Offset = std::uint16_t;

  unsigned minor;
  struct {
    Offset current;            // the innermost frame; in 3.11 and 3.12, the innermost C frame
    Offset chunk, top, limit;  // of the stack that holds the frames of plain functions
  } thread;
  struct {
    Offset current, previous;
  } c_frame;
  struct {
    Offset previous, code, instruction;
    Offset owner;  // before 3.11, whether it is executing; the last field that we read
    Offset generator, stack_depth;  // before 3.11
  } frame;
  struct {
    Offset first_line, file, name, lines, version, first_traceable;
    Offset instructions;  // before 3.11, a pointer to them as a bytes object
  } code;
  struct {
    Offset ascii, wide;  // where the characters begin
  } text;
  struct {
    // From 3.13 these three move between patch releases, and we have where the runtime states them.
    Offset interpreters, next_interpreter, threads;
    Offset pthread;  // in a thread's state
  } lists;

  constexpr unsigned code_size() const { return minor >= 11 ? code.instructions : code.lines + 8; }
};

inline constexpr std::array<Layout, kNewestMinor - kOldestMinor + 1> kLayouts{{
    {9, {24}, {}, {24, 32, 104, 116, 96}, {40, 104, 112, 120, 0, 0, 48}, {48, 72}, {32, 0, 8, 176}},
    {10,
     {24},
     {},
     {24, 32, 96, 108, 88, 80},
     {40, 104, 112, 120, 0, 0, 48},
     {48, 72},
     {32, 0, 8, 176}},
    {11,
     {56, 296, 304, 312},
     {8, 16},
     {48, 32, 56, 69},
     {72, 112, 128, 136, 0, 168, 184},
     {48, 72},
     {40, 0, 16, 152}},
    {12,
     {56, 232, 240, 248},
     {0, 8},
     {8, 0, 56, 70},
     {68, 112, 128, 136, 92, 176, 192},
     {40, 56},
     {40, 0, 72, 136}},
    {13,
     {72, 232, 240, 248},
     {},
     {8, 0, 56, 70},
     {68, 112, 128, 136, 92, 184, 200},
     {40, 56},
     {40, 64, 72, 152}},
    {14,
     {72, 232, 240, 248},
     {},
     {8, 0, 56, 74},
     {68, 112, 128, 136, 92, 192, 208},
     {40, 56},
     {40, 64, 72, 152}},
}};

/// Null for a version that we do not know.
constexpr const Layout* layout_of(unsigned minor) {
  return minor >= kOldestMinor && minor <= kNewestMinor ? &kLayouts[minor - kOldestMinor] : nullptr;
}

}  // namespace callsift::cpython
