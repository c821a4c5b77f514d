// list_rules LIBUNWIND LIBRARY: reads ELF addresses in LIBRARY, and prints the rule of each.
#include <cinttypes>
#include <cstdio>

#include "tests/unit/unwinder/this_stack.hpp"

int main(int count, char** words) {
  using namespace callsift::unwinder;
  if (count != 3) return 2;
  ThisStack self(words[1]);
  const auto* library = static_cast<const link_map*>(dlopen(words[2], RTLD_NOW));
  const CodeModule& module = *self.module_at(reinterpret_cast<std::uint64_t>(library->l_ld));
  constexpr std::array kKinds{"rsp",    "rbp",       "rbx",     "root",
                              "signal", "elaborate", "missing", "broken"};
  for (std::uint64_t address = 0; std::scanf("%" SCNx64, &address) == 1;) {
    const Rule rule =
        written_rule(self, module, Frame(Instruction{library->l_addr + address}, 0)).rule;
    std::printf("%s %d %d %d\n", kKinds.at(static_cast<std::size_t>(rule.kind)), rule.cfa_offset,
                rule.rbp_slot * 8, rule.rbx_slot * 8);
  }
}
