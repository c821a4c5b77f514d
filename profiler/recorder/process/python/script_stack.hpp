// A thread's Python frames as they were read from outside, and their places among native ones.
#pragma once

#include <span>
#include <vector>

#include "cpython/weaving.hpp"
#include "model/profile.hpp"

namespace callsift {

struct ScriptStack {
  struct Entry {
    cpython::Frame::Kind kind = cpython::Frame::Kind::function;
    LocationId location = kNone;    // of a function
    std::uint64_t code = 0;         // its identity
    std::uint64_t instruction = 0;  // its address in the process
    cpython::Home home;

    bool is_function() const { return kind == cpython::Frame::Kind::function; }
  };

  std::vector<Entry> entries;                // outermost first
  bool is_cut = false;                       // the outer ones are missing
  bool is_steady = true;                     // it stood at one instruction for the whole reading
  std::vector<std::uint64_t> brief_callees;  // codes that were seen inside, but did not stay
};

/// Outermost first.
struct NativeStack {
  std::span<const LocationId> locations;
  std::span<const cpython::Native> kinds;
  bool is_cut = false;
};

/// For a thread whose innermost Python function is calling the innermost native ones.
std::vector<LocationId> woven(const NativeStack& native, std::span<const ScriptStack::Entry> script,
                              bool script_is_cut);

}  // namespace callsift
