// compare_rules LIBUNWIND LIBRARY: reads lines of `ADDRESS IS_RETURN_ADDRESS` in LIBRARY, and
// prints for each the rule that is written, and the one that the code alone gives.
#include <dlfcn.h>
#include <link.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "profiler/recorder/x86_64/rules_from_code.hpp"
#include "tests/unit/unwinder/this_stack.hpp"
#include "unwinder/loaded_elf.hpp"

namespace {

using namespace callsift::unwinder;

// As from outside, the GOT cannot be read.
struct CodeAlone final : Target {
  explicit CodeAlone(const CodeModule& code) : module(code) {}

  bool read(std::uint64_t address, std::uint64_t& word) override {
    if (!module.contains(address) || !module.contains(address + 7)) return false;
    std::memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
    return true;
  }
  const CodeModule* module_at(std::uint64_t) override { return &module; }

  CodeModule module;
};

void print(Rule rule, char end) {
  std::printf("%d %d %d %d%c", static_cast<int>(rule.kind), rule.cfa_offset, rule.rbp_slot,
              rule.rbx_slot, end);
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  ThisStack self(words[1]);
  const auto* library = static_cast<const link_map*>(dlopen(words[2], RTLD_NOW));
  const CodeModule& module = *self.module_at(reinterpret_cast<std::uint64_t>(library->l_ld));
  LoadedElf elf;
  if (!describe_loaded_elf(self, module.begin, elf)) return 1;
  CodeAlone code({module.begin, elf.tables_end != 0 ? elf.tables_end : elf.eh_frame_hdr});
  std::uint64_t address = 0;
  for (int is_return = 0; std::scanf("%" SCNx64 " %d", &address, &is_return) == 2;) {
    address += library->l_addr;
    const Frame frame =
        is_return != 0 ? Frame(ReturnAddress{address}, 0) : Frame(Instruction{address}, 0);
    print(written_rule(self, module, frame).rule, ' ');
    print(callsift::rule_from_code(code, code.module, frame), '\n');
  }
}
