// How the readers in this folder see a process. The agent answers from inside it, for every sample,
// so this is a concept and not a class with virtual functions.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace callsift::cpython {

/// `view` gives the bytes at an address until it is next called, or null, and never faults.
/// Between `doubt(true)` and `doubt(false)` addresses may be left over from freed objects, so
/// nothing that was learnt earlier about what is mapped may be relied on.
template <class Type>
concept Memory = requires(Type& memory, std::uint64_t address, std::size_t size) {
  { memory.view(address, size) } -> std::same_as<const std::byte*>;
  memory.doubt(true);
};

/// For bytes that stay as they are while their object lives, which a memory may therefore keep.
template <Memory Process>
[[gnu::always_inline]] inline const std::byte* view_lasting(Process& memory, std::uint64_t address,
                                                            std::size_t size) {
  if constexpr (requires { memory.view_lasting(address, size); }) {
    return memory.view_lasting(address, size);
  } else {
    return memory.view(address, size);
  }
}

template <class Value = std::uint64_t>
[[gnu::always_inline]] inline Value field(const std::byte* object, std::size_t offset) {
  Value value;
  __builtin_memcpy(&value, object + offset, sizeof value);
  return value;
}

}  // namespace callsift::cpython
