// Asks the kernel about an address that the program gave, where a bare call would fail with EFAULT
// and not fault. A confined process may not ask, and takes the program's word.
#pragma once

#include <cstddef>
#include <cstdint>

namespace callsift::agent {

/// -EINVAL if the page of that number can be read, and -EFAULT if not. A filter may give others.
long probe_page(std::uint64_t page);

/// One system call for each page that it has not just seen.
class ProgramMemory {
 public:
  bool can_read(const void* address, std::size_t size);
  bool can_read_string(const char* text);
  /// A list that ends with a null, and each string in it.
  bool can_read_strings(const char* const* list);

  template <class Value>
  bool read(std::uint64_t address, Value& value) {
    if (!can_read(reinterpret_cast<const void*>(address), sizeof value)) return false;
    __builtin_memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
    return true;
  }

 private:
  std::uint64_t readable_page_ = UINT64_MAX;
};

/// For memory of 8 bytes or more that is about to be overwritten: this spoils what it holds.
bool can_overwrite(void* address, std::size_t size);

}  // namespace callsift::agent
