// The running kernel's functions, by address, as /proc/kallsyms lists them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace callsift {

/// Its texts refer into the KernelSymbols that found it.
struct KernelSymbol {
  std::string_view name;    // without what the compiler added, such as `.isra.0`
  std::string_view module;  // `ext4` or `bpf`; empty for the kernel's own image
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t module_begin = 0;  // where that module's first function is
};

class KernelSymbols {
 public:
  /// `listing` is the text of /proc/kallsyms. Lines of another form are skipped.
  explicit KernelSymbols(std::string listing);

  /// As it is for a user from whom the kernel hides addresses.
  bool empty() const { return entries_.empty(); }

  std::optional<KernelSymbol> find(std::uint64_t address) const;

 private:
  struct Module {
    std::string name;
    std::uint64_t begin = UINT64_MAX;
  };
  struct Entry {
    std::uint64_t address = 0;
    std::size_t name_at = 0;      // in the listing
    std::uint32_t name_size = 0;  // 0 for data and end marks, which only end what comes before
    std::uint32_t module = 0;
  };

  void add(std::string_view line);
  std::uint32_t module_named(std::string_view name);

  std::string listing_;
  std::vector<Module> modules_;
  std::vector<Entry> entries_;  // by address, and aliases as they were listed
};

}  // namespace callsift
