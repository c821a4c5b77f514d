#include "symbolizer/demangle.hpp"

#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstdint>

#define HAVE_DECL_BASENAME 1  // or libiberty declares its own, which clashes with glibc's
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>  // where Red Hat puts it
#endif

namespace callsift::symbolizer {
namespace {

// The C++ demangler works on the stack, in proportion to the symbol's length. Its own guard
// refuses all symbols over 1,024 bytes, which real programs have.
constexpr std::size_t kLongestSymbol = 8192;

constexpr std::array<std::string_view, 9> kCloneWords = {
    "cold", "part", "isra", "constprop", "lto_priv", "localalias", "llvm", "__uniq", "specialized"};

constexpr std::array<std::string_view, 2> kGccBodyMarks = {"._omp_fn.", "._omp_cpyfn."};
constexpr std::array<std::string_view, 2> kClangBodyMarks = {".omp_outlined", ".omp_task_entry."};

std::size_t find_any(std::string_view symbol, const std::array<std::string_view, 2>& marks) {
  return std::min(symbol.find(marks[0]), symbol.find(marks[1]));
}

std::size_t find_body_mark(std::string_view symbol) {
  return std::min(find_any(symbol, kGccBodyMarks), find_any(symbol, kClangBodyMarks));
}

struct NameTooLong {};

/// A short symbol can stand for a name of exponential length; only a throw stops the demangler.
void append_bounded(const char* text, std::size_t size, void* name) {
  if (static_cast<std::string*>(name)->append(text, size).size() > kLongestName) {
    throw NameTooLong{};
  }
}

std::string cut(std::string name, std::string_view whole) {
  const std::uint32_t hash = libdeflate_crc32(0, whole.data(), whole.size());
  std::size_t size = kLongestName;
  while (size > 0 && (name[size] & 0xc0) == 0x80) --size;  // not inside a UTF-8 character
  name.resize(size);
  return name + fmt::format("...[{:08x}]", hash);
}

std::string on_one_line(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return c < ' '; }, '?');
  return name;
}

/// gfortran writes `solve` of the module `grid` as `__grid_MOD_solve`.
std::string without_fortran_mangling(std::string symbol) {
  constexpr std::string_view kSeparator = "_MOD_";
  const std::size_t at = symbol.find(kSeparator);
  if (!symbol.starts_with("__") || at == symbol.npos || at <= 2) return symbol;
  return symbol.replace(at, kSeparator.size(), "::").substr(2);
}

}  // namespace

bool is_mangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

bool is_outlined(std::string_view symbol) { return find_body_mark(symbol) != symbol.npos; }

bool is_outlined_by_clang(std::string_view symbol) {
  return find_any(symbol, kClangBodyMarks) != symbol.npos;
}

std::string_view without_clone_suffix(std::string_view symbol) {
  if (const std::size_t mark = find_body_mark(symbol); mark > 0) symbol = symbol.substr(0, mark);
  std::string_view rest = symbol;
  for (std::size_t dot = 0; (dot = rest.rfind('.')) != rest.npos && dot > 0;) {
    const std::string_view word = rest.substr(dot + 1);
    rest = rest.substr(0, dot);
    if (std::find(kCloneWords.begin(), kCloneWords.end(), word) != kCloneWords.end()) {
      symbol = rest;
    } else if (word.find_first_not_of("0123456789") != word.npos) {
      break;
    }
  }
  return symbol;
}

std::string readable_name(std::string_view symbol) {
  const std::string whole(without_clone_suffix(symbol));
  if (!is_mangled(whole) || whole.size() > kLongestSymbol) {
    return printable(without_fortran_mangling(whole));
  }
  std::string name;
  try {
    // Rust's older scheme is also valid C++, so it goes first.
    if (rust_demangle_callback(whole.c_str(), 0, append_bounded, &name) && !name.empty()) {
      return on_one_line(name);
    }
    name.clear();
    constexpr int kStyle = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    if (cplus_demangle_v3_callback(whole.c_str(), kStyle, append_bounded, &name)) {
      return on_one_line(name);
    }
  } catch (const NameTooLong&) {
    return on_one_line(cut(name, whole));
  }
  return printable(whole);
}

std::string printable(std::string name) {
  return on_one_line(name.size() > kLongestName ? cut(name, name) : std::move(name));
}

std::string readable_variable_name(std::string_view symbol) {
  const std::size_t last = symbol.find_last_not_of("0123456789");
  const bool is_numbered = last != symbol.npos && last > 0 && symbol[last] == '.';
  return readable_name(is_numbered ? symbol.substr(0, last) : symbol);
}

}  // namespace callsift::symbolizer
