#include "symbolizer/elf/stubs.hpp"

#include <cstring>
#include <optional>

#include "symbolizer/demangle.hpp"

namespace callsift::symbolizer {
namespace {

using namespace std::string_view_literals;

constexpr auto kEndbr64 = "\xf3\x0f\x1e\xfa"sv;
constexpr auto kLoadR11 = "\x41\xbb"sv;  // mold's stubs pass their index so
constexpr auto kBndPrefix = "\xf2"sv;
constexpr auto kJumpThroughSlot = "\xff\x25"sv;
constexpr auto kJump = "\xe9"sv;

/// Where the jump that starts the code at `address` points, if it has that opcode.
std::optional<std::uint64_t> jump_operand(const ElfFile& file, std::uint64_t address,
                                          std::string_view opcode) {
  const Bytes bytes = file.bytes_at(address);
  const std::string_view code(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  std::size_t at = 0;
  const auto skip = [&](std::string_view expected, std::size_t operand_size) {
    const std::size_t size = expected.size() + operand_size;
    if (code.size() - at < size || !code.substr(at).starts_with(expected)) return false;
    at += size;
    return true;
  };
  std::int32_t distance = 0;
  skip(kEndbr64, 0);
  skip(kLoadR11, 4);
  skip(kBndPrefix, 0);
  if (!skip(opcode, sizeof distance)) return std::nullopt;
  std::memcpy(&distance, &code[at - sizeof distance], sizeof distance);
  return address + at + distance;
}

}  // namespace

std::string PltStubs::name_at(std::uint64_t address) {
  const Section* plt = file_.code_section_at(address);
  if (!plt || !(plt->name.starts_with(".plt") || plt->name == ".iplt")) return "";
  if (slot_targets_.empty()) read_relocations();
  // Stubs are 16 bytes long, or 8 where they cannot be bound lazily. Not every linker says which.
  for (const std::uint64_t size : {8, 16}) {
    const std::uint64_t stub = address - (address - plt->header.sh_addr) % size;
    const auto target = slot_targets_.find(jump_operand(file_, stub, kJumpThroughSlot).value_or(0));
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
    if (jump_operand(file, entry.begin, kJump) != body) continue;
    if (found && found->begin != entry.begin) return nullptr;
    found = symbols.aliases(entry.begin).front();
  }
  return found ? &found->value : nullptr;
}

}  // namespace callsift::symbolizer
