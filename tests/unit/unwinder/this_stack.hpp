// The running process as a Target, with no care for safety.
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "unwinder/walk.hpp"
#include "unwinder/x86_64/decoder.hpp"

namespace callsift::unwinder {

class ThisStack final : public Target {
 public:
  /// Only the first one chooses the libunwind.
  explicit ThisStack(const char* libunwind = CALLSIFT_LIBUNWIND_FOLDER "/libunwind-x86_64.so.8") {
    static const bool is_attached = attach_libunwind(open(libunwind, O_RDONLY | O_CLOEXEC));
    if (!is_attached) std::abort();
  }

  void look_above(const Registers& registers, const void* top) {
    const std::uint64_t begin = registers.value[kRsp];
    stack = {begin, reinterpret_cast<std::uint64_t>(top) - begin,
             reinterpret_cast<const std::byte*>(begin)};
  }

  bool read(std::uint64_t address, std::uint64_t& word) override {
    asm("mov (%1), %0" : "=r"(word) : "r"(address));  // past a sanitizer's eyes
    return true;
  }

  const CodeModule* module_at(std::uint64_t address) override {
    for (std::size_t index = 0; index < count_; ++index) {
      if (modules_[index].contains(address)) return &modules_[index];
    }
    dl_find_object object{};
    if (count_ == modules_.size() ||
        _dl_find_object(reinterpret_cast<void*>(address), &object) != 0) {
      return nullptr;
    }
    const auto begin = reinterpret_cast<std::uint64_t>(object.dlfo_map_start);
    modules_[count_] = {begin, reinterpret_cast<std::uint64_t>(object.dlfo_map_end),
                        reinterpret_cast<std::uint64_t>(object.dlfo_eh_frame),
                        static_cast<ModuleIndex>(count_), begin == getauxval(AT_BASE)};
    return &modules_[count_++];
  }

 private:
  std::array<CodeModule, 256> modules_;
  std::size_t count_ = 0;
};

}  // namespace callsift::unwinder

extern "C" void* __libc_stack_end;
