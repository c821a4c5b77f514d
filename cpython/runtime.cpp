#include "cpython/runtime.hpp"

#include <elf.h>

#include <algorithm>
#include <string_view>

#include "cpython/layout.hpp"

namespace callsift::cpython {
namespace {

struct Symbol {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

/// Unlike unwinder::DynamicSection, it believes nothing and may be in another process.
class Exports {
 public:
  Exports(unwinder::Target& memory, std::uint64_t bias, std::uint64_t dynamic)
      : memory_(memory), bias_(bias) {
    constexpr unsigned kMostEntries = 1024;
    const auto distance = [&](std::uint64_t to) { return std::min(to - dynamic, dynamic - to); };
    for (unsigned index = 0; dynamic != 0 && index < kMostEntries; ++index) {
      const std::uint64_t tag = word(dynamic + index * sizeof(Elf64_Dyn));
      if (tag == DT_NULL) break;
      std::uint64_t value = word(dynamic + index * sizeof(Elf64_Dyn) + 8);
      if (distance(value + bias) < distance(value)) value += bias;  // glibc may have added it
      if (tag == DT_SYMTAB) symbols_ = value;
      if (tag == DT_STRTAB) names_ = value;
      if (tag == DT_GNU_HASH) gnu_hash_ = value;
      if (tag == DT_HASH) old_hash_ = value;
    }
  }

  Symbol find(std::string_view name) {
    return gnu_hash_ != 0 ? by_gnu_hash(name) : old_hash_ != 0 ? by_old_hash(name) : Symbol{};
  }
  bool has(std::string_view name) { return find(name).address != 0; }

 private:
  static constexpr unsigned kLongestChain = 256;

  std::uint64_t word(std::uint64_t address) {
    std::uint64_t value = 0;
    return memory_.read(address, value) ? value : 0;
  }
  // By whole words, so that the end of a mapping is never crossed.
  std::uint32_t entry(std::uint64_t table, std::uint64_t index) {
    const std::uint64_t address = table + 4 * index;
    return static_cast<std::uint32_t>(word(address / 8 * 8) >> address % 8 * 8);
  }
  char letter(std::uint64_t address) {
    return static_cast<char>(word(address / 8 * 8) >> address % 8 * 8);
  }

  Symbol if_named(std::uint64_t index, std::string_view name) {
    const std::uint64_t symbol = symbols_ + index * sizeof(Elf64_Sym);
    if (entry(symbol, 1) >> 16 == SHN_UNDEF) return {};
    std::uint64_t text = names_ + entry(symbol, 0);
    for (const char wanted : name) {
      if (letter(text++) != wanted) return {};
    }
    return letter(text) == '\0' ? Symbol{bias_ + word(symbol + 8), word(symbol + 16)} : Symbol{};
  }

  Symbol by_gnu_hash(std::string_view name) {
    std::uint32_t hash = 5381;
    for (const char one : name) hash = hash * 33 + static_cast<unsigned char>(one);
    const std::uint32_t bucket_count = entry(gnu_hash_, 0);
    if (bucket_count == 0) return {};
    const std::uint64_t buckets = gnu_hash_ + 16 + std::uint64_t{8} * entry(gnu_hash_, 2);
    std::uint64_t index = entry(buckets, hash % bucket_count);
    for (unsigned step = 0; index != 0 && step < kLongestChain; ++step, ++index) {
      const std::uint32_t found = entry(buckets, bucket_count + index - entry(gnu_hash_, 1));
      const Symbol symbol = (found ^ hash) >> 1 == 0 ? if_named(index, name) : Symbol{};
      if (symbol.address != 0 || (found & 1) != 0) return symbol;
    }
    return {};
  }

  Symbol by_old_hash(std::string_view name) {
    std::uint32_t hash = 0;
    for (const char one : name) {
      hash = hash * 16 + static_cast<unsigned char>(one);
      hash ^= hash >> 24 & 0xf0;
    }
    const std::uint64_t bucket_count = entry(old_hash_, 0);
    if (bucket_count == 0) return {};
    std::uint64_t index = entry(old_hash_, 2 + (hash & 0x0fffffff) % bucket_count);
    for (unsigned step = 0; index != 0 && step < kLongestChain; ++step) {
      if (const Symbol symbol = if_named(index, name); symbol.address != 0) return symbol;
      index = entry(old_hash_, 2 + bucket_count + index);
    }
    return {};
  }

  unwinder::Target& memory_;
  std::uint64_t bias_;
  std::uint64_t symbols_ = 0;
  std::uint64_t names_ = 0;
  std::uint64_t gnu_hash_ = 0;
  std::uint64_t old_hash_ = 0;
};

Runtime identify(unwinder::Target& memory, Exports& exports) {
  // Before 3.11 no variable has the version, but each release added functions.
  std::uint64_t version = 0;
  if (const Symbol variable = exports.find("Py_Version"); variable.address != 0) {
    if (!memory.read(variable.address, version)) return {};
  } else if (exports.has("PyFrame_GetCode")) {
    version = exports.has("Py_NewRef") ? 0x030a00f0 : 0x030900f0;
  } else {
    return {Build::older};
  }
  constexpr std::uint64_t kCandidate = 0xc;  // from which on the layout is frozen
  const auto minor = static_cast<std::uint8_t>(version >> 16);
  if (version >> 24 != 3 || layout_of(minor) == nullptr) return {Build::newer, minor};
  if ((version >> 4 & 0xf) < kCandidate) return {Build::prerelease, minor};
  if (exports.has("_Py_DecRefShared")) return {Build::free_threaded, minor};
  if (exports.has("_Py_NegativeRefcount") || exports.has("PyModule_Create2TraceRefs")) {
    return {Build::debug, minor};
  }
  return {Build::readable, minor};
}

}  // namespace

Runtime find_runtime(unwinder::Target& memory, std::uint64_t bias, std::uint64_t dynamic) {
  Exports exports(memory, bias, dynamic);
  if (!exports.has("PyEval_EvalFrameEx")) return {};
  Runtime runtime = identify(memory, exports);
  if (runtime.build != Build::readable) return runtime;
  const Symbol evaluation = exports.find("_PyEval_EvalFrameDefault");
  runtime.evaluation_begin = evaluation.address;
  runtime.evaluation_end = evaluation.address + evaluation.size;
  const Symbol state = exports.find("_PyRuntime");
  runtime.state = state.address;
  runtime.state_size = state.size;
  runtime.this_threads_state = exports.find("PyGILState_GetThisThreadState").address;
  runtime.is_finalizing = runtime.minor >= 13 ? exports.find("Py_IsFinalizing").address
                                              : exports.find("_Py_IsFinalizing").address;
  // A library that only passes calls on to some Python has the functions, and not the state.
  const bool is_whole = evaluation.address != 0 && runtime.state != 0 &&
                        runtime.this_threads_state != 0 && runtime.is_finalizing != 0;
  return is_whole ? runtime : Runtime{};
}

}  // namespace callsift::cpython
