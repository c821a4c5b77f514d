#include "symbolizer/elf/cancellation_stubs.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace callsift::symbolizer {
namespace {

using namespace std::string_view_literals;
using Function = UnwindEntries::Range;

// The innermost stub is assembly, and so alike in every build. Here it moves the call's number from
// rsi to rax, and each argument two registers down.
constexpr auto kArgumentShuffle = "\x48\x89\xf0\x48\x89\xd7\x48\x89\xce\x4c\x89\xc2\x4d\x89\xca"sv;
constexpr char kCall = '\xe8';
constexpr char kJump = '\xe9';

/// The stubs in C vary with the compiler, and are known by lying between a wrapper and that one.
class StubSearch {
 public:
  StubSearch(const ElfFile& file, const UnwindEntries& functions)
      : file_(file), functions_(functions) {}

  /// `names` are for the stubs in C that the wrapper may pass through, outermost first.
  bool search_below(const Function& caller, std::span<const std::string_view> names) {
    for (const Function* callee : callees_of(caller)) {
      if (code_of(*callee).find(kArgumentShuffle) != std::string_view::npos) {
        found[callee->begin] = "__syscall_cancel_arch";
        return true;
      }
      if (!names.empty() && search_below(*callee, names.subspan(1))) {
        found[callee->begin] = names.front();
        return true;
      }
    }
    return false;
  }

  CancellationStubs found;

 private:
  std::string_view code_of(const Function& function) const {
    constexpr std::uint64_t kLongest =
        512;  // of a wrapper or stub; bounds the search in other code
    const Bytes bytes = file_.bytes_at(function.begin);
    return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
        .substr(0, std::min(function.end - function.begin, kLongest));
  }

  // A byte that only looks like the opcode points at no function's start.
  std::vector<const Function*> callees_of(const Function& caller) const {
    const std::string_view code = code_of(caller);
    std::vector<const Function*> callees;
    std::int32_t distance = 0;
    for (std::size_t at = 0; at + sizeof distance < code.size(); ++at) {
      if (code[at] != kCall && code[at] != kJump) continue;
      std::memcpy(&distance, &code[at + 1], sizeof distance);
      const std::uint64_t target = caller.begin + at + 1 + sizeof distance + distance;
      const Function* callee = functions_.find(target);
      if (callee != nullptr && callee->begin == target) callees.push_back(callee);
    }
    return callees;
  }

  const ElfFile& file_;
  const UnwindEntries& functions_;
};

}  // namespace

CancellationStubs find_cancellation_stubs(const ElfFile& file, const SymbolTable& symbols,
                                          const UnwindEntries& functions) {
  constexpr std::array kNames = {"__syscall_cancel"sv, "__internal_syscall_cancel"sv};
  StubSearch search(file, functions);
  for (const SymbolTable::Entry& symbol : symbols.entries()) {
    // The second sets no errno, and so shows the inner stub where the outer one has it inlined.
    const bool sets_errno = symbol.value.name == "read";
    if (!sets_errno && symbol.value.name != "clock_nanosleep") continue;
    if (const Function* wrapper = functions.find(symbol.begin)) {
      search.search_below(*wrapper, std::span(kNames).subspan(sets_errno ? 0 : 1));
    }
  }
  return search.found;
}

}  // namespace callsift::symbolizer
