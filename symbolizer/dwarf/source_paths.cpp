#include "symbolizer/dwarf/source_paths.hpp"

#include <filesystem>

namespace callsift::symbolizer {
namespace fs = std::filesystem;
namespace {

fs::path tidied(const fs::path& path) {
  fs::path plain = path.lexically_normal();
  std::error_code error;
  if (plain == path || path.is_relative() || fs::exists(plain, error)) return plain;
  // `..` after a symbolic link leads elsewhere, as in clang's /bin/../lib/gcc/../include.
  fs::path real = fs::canonical(path, error);
  return error ? plain : real;
}

}  // namespace

std::string mapped_source(const std::string& path, const std::vector<SourceMapping>& map) {
  for (const SourceMapping& mapping : map) {
    const fs::path inside =
        fs::path(path).lexically_relative(fs::path(mapping.from).lexically_normal());
    if (!inside.empty() && *inside.begin() != "..") return (mapping.to / inside).lexically_normal();
  }
  return path;
}

Position SourcePaths::of_address(const Unit& unit, std::uint64_t address) {
  if (!unit.has_sound_lines_at(address)) return {};
  Dwarf_Line* row = dwarf_getsrc_die(unit.skeleton().raw(), address);
  int line = 0;
  if (!row || dwarf_lineno(row, &line) != 0) return {};
  return {intern(dwarf_linesrc(row, nullptr, nullptr), unit.skeleton()),
          static_cast<std::uint32_t>(line)};
}

Position SourcePaths::of_definition(const Unit& unit, Entry function) {
  return {numbered_file(unit, function, DW_AT_decl_file), function.number(DW_AT_decl_line)};
}

Position SourcePaths::of_call(const Unit& unit, Entry inlined_call) {
  return {numbered_file(unit, inlined_call, DW_AT_call_file), inlined_call.number(DW_AT_call_line)};
}

// Not dwarf_decl_file, which takes DWARF 5's file 0 to mean none.
std::uint32_t SourcePaths::numbered_file(const Unit& unit, Entry entry, unsigned attribute_name) {
  auto attribute = entry.attribute(attribute_name);
  Dwarf_Word number = 0;
  Dwarf_Die root;
  Dwarf_Half version = 0;
  // The number counts in the unit that has the attribute, which under LTO or dwz is another.
  if (!attribute || dwarf_formudata(&*attribute, &number) != 0 ||
      !dwarf_cu_die(attribute->cu, &root, &version, nullptr, nullptr, nullptr, nullptr, nullptr) ||
      (number == 0 && version < 5)) {
    return 0;
  }
  const Entry owner = root.addr == unit.root().id() ? unit.skeleton() : Entry(root);
  Dwarf_Files* table = nullptr;
  if (dwarf_getsrcfiles(owner.raw(), &table, nullptr) != 0) return 0;
  return intern(dwarf_filesrc(table, number, nullptr, nullptr), owner);
}

std::uint32_t SourcePaths::of_path(std::string_view path) {
  if (path.empty()) return 0;
  const std::string whole = mapped_source(std::string(path), map_);
  const auto [file, is_new] = by_path_.try_emplace(whole, files_.size());
  if (is_new) files_.push_back(whole);
  return file->second;
}

std::uint32_t SourcePaths::intern(const char* path, Entry line_table_owner) {
  if (!path || !*path) return 0;
  const auto [known, is_new] = by_pointer_.try_emplace(path);
  if (!is_new) return known->second;

  // libdw has put the compilation folder before the files directly in it, and before no others.
  const std::string folder(line_table_owner.text(DW_AT_comp_dir));
  const bool joined = std::string_view(path).starts_with(folder + '/');
  return known->second = of_path(tidied(joined ? path : fs::path(folder) / path).string());
}

}  // namespace callsift::symbolizer
