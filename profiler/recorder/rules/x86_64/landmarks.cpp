#include "profiler/recorder/rules/x86_64/landmarks.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_set>

namespace callsift::inference {
namespace {

using symbolizer::Bytes;
using symbolizer::ElfFile;
using symbolizer::Section;

bool never_returns(std::string_view name) {
  // clang-format off
  static const std::unordered_set<std::string_view> names = {
      "abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit", "thrd_exit", "err", "errx",
      "verr", "verrx", "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "__assert_fail",
      "__assert_perror_fail", "__stack_chk_fail", "__chk_fail", "__fortify_fail", "__libc_fatal",
      "__libc_start_main", "__pthread_unwind_next", "_Unwind_Resume", "__cxa_throw",
      "__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_call_unexpected",
      "__cxa_throw_bad_array_new_length", "_ZSt9terminatev", "_gfortran_stop_string",
      "_gfortran_runtime_error", "_gfortran_runtime_error_at", "_gfortran_os_error_at"};
  // clang-format on
  return names.contains(name) ||
         (name.starts_with("_ZSt") && name.size() > 6 && name.substr(6).starts_with("__throw_"));
}

template <class Item>
Item item_at(Bytes table, std::size_t index) {
  Item item{};
  if (index < table.size() / sizeof item) {
    std::memcpy(&item, &table[index * sizeof item], sizeof item);
  }
  return item;
}

const Section& linked_to(const ElfFile& file, const Section& section) {
  const std::size_t link = section.header.sh_link;
  return file.sections()[link < file.sections().size() ? link : 0];
}

std::string_view name_of(const Elf64_Sym& symbol, Bytes names) {
  if (symbol.st_name >= names.size()) return {};
  const auto* name = reinterpret_cast<const char*>(&names[symbol.st_name]);
  return {name, strnlen(name, std::min<std::size_t>(names.size() - symbol.st_name, 4096))};
}

void add_symbols(const ElfFile& file, const Section& table, Landmarks& found) {
  const Bytes names = linked_to(file, table).bytes;
  for (std::size_t index = 0; index < table.bytes.size() / sizeof(Elf64_Sym); ++index) {
    const auto symbol = item_at<Elf64_Sym>(table.bytes, index);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    const std::string_view name = name_of(symbol, names);
    // A function jumps to its cold piece, with its frame on the stack.
    if (name.find(".cold") != std::string_view::npos) continue;
    found.entries.push_back(symbol.st_value);
    if (never_returns(name)) found.dead_ends.push_back(symbol.st_value);
  }
}

void add_relocations(const ElfFile& file, const Section& table, Landmarks& found) {
  const Section& symbols = linked_to(file, table);
  const Bytes names = linked_to(file, symbols).bytes;
  for (std::size_t index = 0; index < table.bytes.size() / sizeof(Elf64_Rela); ++index) {
    const auto relocation = item_at<Elf64_Rela>(table.bytes, index);
    const auto type = ELF64_R_TYPE(relocation.r_info);
    if (type == R_X86_64_RELATIVE) found.pointers.push_back(relocation.r_addend);
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
    const auto symbol = item_at<Elf64_Sym>(symbols.bytes, ELF64_R_SYM(relocation.r_info));
    if (never_returns(name_of(symbol, names))) found.dead_ends.push_back(relocation.r_offset);
  }
}

}  // namespace

Landmarks find_landmarks(const symbolizer::ModuleFiles& files) {
  Landmarks found;
  for (const ElfFile* file : files.with_symbols()) {
    if (file == nullptr) continue;
    for (const Section& section : file->sections()) {
      const auto type = section.header.sh_type;
      if (type == SHT_SYMTAB || type == SHT_DYNSYM) add_symbols(*file, section, found);
      if (type == SHT_RELA) add_relocations(*file, section, found);
    }
  }
  for (auto* list : {&found.entries, &found.pointers, &found.dead_ends}) {
    std::sort(list->data(), list->data() + list->size());
  }
  return found;
}

}  // namespace callsift::inference
