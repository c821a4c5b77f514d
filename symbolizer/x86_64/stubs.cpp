#include "symbolizer/x86_64/stubs.hpp"

#include <array>
#include <cstring>

#include "symbolizer/demangle.hpp"

namespace callsift::symbolizer {
namespace {

using namespace std::string_view_literals;
using Range = UnwindEntries::Range;

constexpr auto kEndbr64 = "\xf3\x0f\x1e\xfa"sv;
constexpr auto kLoadR11 = "\x41\xbb"sv;  // mold's stubs pass their index so
constexpr auto kBndPrefix = "\xf2"sv;
constexpr auto kJumpThroughSlot = "\xff\x25"sv;
constexpr auto kJump = "\xe9"sv;
constexpr auto kCall = "\xe8"sv;

std::string_view code_at(const ElfFile& file, std::uint64_t address) {
  const Bytes bytes = file.bytes_at(address);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Where the branch that starts `code`, at `address`, points; 0 unless it has that opcode.
std::uint64_t branch_target(std::string_view code, std::uint64_t address, std::string_view opcode) {
  std::int32_t distance = 0;
  const std::size_t size = opcode.size() + sizeof distance;
  if (code.size() < size || !code.starts_with(opcode)) return 0;
  std::memcpy(&distance, &code[opcode.size()], sizeof distance);
  return address + size + distance;
}

/// The same for a stub's jump, past what may stand before it.
std::uint64_t stub_target(const ElfFile& file, std::uint64_t address, std::string_view opcode) {
  const std::string_view code = code_at(file, address);
  std::size_t at = 0;
  const auto skip = [&](std::string_view expected, std::size_t operand_size) {
    const std::size_t size = expected.size() + operand_size;
    if (code.size() - at >= size && code.substr(at).starts_with(expected)) at += size;
  };
  skip(kEndbr64, 0);
  skip(kLoadR11, 4);
  skip(kBndPrefix, 0);
  return branch_target(code.substr(at), address + at, opcode);
}

// The innermost stub is assembly, and so alike in every build. Here it moves the call's number from
// rsi to rax, and each argument two registers down.
constexpr auto kArgumentShuffle = "\x48\x89\xf0\x48\x89\xd7\x48\x89\xce\x4c\x89\xc2\x4d\x89\xca"sv;

/// The stubs in C vary with the compiler, and are known by lying between a wrapper and that one.
class CancellationSearch {
 public:
  CancellationSearch(const ElfFile& file, const UnwindEntries& functions)
      : file_(file), functions_(functions) {}

  /// `names` are for the stubs in C that the wrapper may pass through, outermost first.
  bool search_below(const Range& caller, std::span<const std::string_view> names) {
    for (const Range* callee : callees_of(caller)) {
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
  std::string_view code_of(const Range& function) const {
    constexpr std::uint64_t kLongest = 512;  // of a wrapper or stub; bounds a search in other code
    return code_at(file_, function.begin)
        .substr(0, std::min(function.end - function.begin, kLongest));
  }

  // A byte that only looks like the opcode points at no function's start.
  std::vector<const Range*> callees_of(const Range& caller) const {
    const std::string_view code = code_of(caller);
    std::vector<const Range*> callees;
    for (std::size_t at = 0; at < code.size(); ++at) {
      for (const std::string_view opcode : {kCall, kJump}) {
        const std::uint64_t target = branch_target(code.substr(at), caller.begin + at, opcode);
        const Range* callee = target == 0 ? nullptr : functions_.find(target);
        if (callee != nullptr && callee->begin == target) callees.push_back(callee);
      }
    }
    return callees;
  }

  const ElfFile& file_;
  const UnwindEntries& functions_;
};

}  // namespace

std::string PltStubs::name_at(std::uint64_t address) {
  const Section* plt = file_.code_section_at(address);
  if (!plt || !(plt->name.starts_with(".plt") || plt->name == ".iplt")) return "";
  if (slot_targets_.empty()) read_relocations();
  // Stubs are 16 bytes long, or 8 where they cannot be bound lazily. Not every linker says which.
  for (const std::uint64_t size : {8, 16}) {
    const std::uint64_t stub = address - (address - plt->header.sh_addr) % size;
    const auto target = slot_targets_.find(stub_target(file_, stub, kJumpThroughSlot));
    if (target != slot_targets_.end()) return readable_name(target->second) + "@plt";
  }
  return "[plt]";
}

void PltStubs::read_relocations() {
  const std::vector<Section>& sections = file_.sections();
  for (const Section& section : sections) {
    if (section.header.sh_type != SHT_RELA || section.bytes.empty()) continue;
    if (section.header.sh_link >= sections.size()) continue;
    const Section& table = sections[section.header.sh_link];
    Elf_Data* const relocations = elf_getdata(section.handle, nullptr);
    Elf_Data* const imports = elf_getdata(table.handle, nullptr);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); ++i) {
      const auto type = GELF_R_TYPE(relocation.r_info);
      GElf_Sym symbol;
      if (type == R_X86_64_IRELATIVE) {
        const auto resolvers = symbols_.aliases(relocation.r_addend);
        if (!resolvers.empty()) slot_targets_[relocation.r_offset] = resolvers.front()->value.name;
      } else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
                 gelf_getsym(imports, static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol)) {
        const char* name = elf_strptr(file_.handle(), table.header.sh_link, symbol.st_name);
        if (name && *name) slot_targets_[relocation.r_offset] = name;
      }
    }
  }
}

const Symbol* only_jump_to(std::uint64_t body, const ElfFile& file, const SymbolTable& symbols) {
  const SymbolTable::Entry* found = nullptr;
  for (const SymbolTable::Entry& entry : symbols.entries()) {
    if (body == 0 || stub_target(file, entry.begin, kJump) != body) continue;
    if (found && found->begin != entry.begin) return nullptr;
    found = symbols.aliases(entry.begin).front();
  }
  return found ? &found->value : nullptr;
}

CancellationStubs find_cancellation_stubs(const ElfFile& file, const SymbolTable& symbols,
                                          const UnwindEntries& functions) {
  constexpr std::array kNames = {"__syscall_cancel"sv, "__internal_syscall_cancel"sv};
  CancellationSearch search(file, functions);
  for (const SymbolTable::Entry& symbol : symbols.entries()) {
    // The second sets no errno, and so shows the inner stub where the outer one has it inlined.
    const bool sets_errno = symbol.value.name == "read";
    if (!sets_errno && symbol.value.name != "clock_nanosleep") continue;
    if (const Range* wrapper = functions.find(symbol.begin)) {
      search.search_below(*wrapper, std::span(kNames).subspan(sets_errno ? 0 : 1));
    }
  }
  return search.found;
}

std::uint64_t direct_callee(const ElfFile& file, std::uint64_t return_address) {
  const std::uint64_t call = return_address - kCall.size() - sizeof(std::int32_t);
  const std::uint64_t target = branch_target(code_at(file, call), call, kCall);
  return file.code_section_at(target) != nullptr ? target : 0;
}

}  // namespace callsift::symbolizer
