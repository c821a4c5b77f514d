#include "profiler/agent/openmp/hooks.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "profiler/agent/libc/symbols.hpp"
#include "profiler/agent/openmp/x86_64/stubs.hpp"
#include "profiler/agent/signal/modules/module_table.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "unwinder/dynamic_section.hpp"

namespace callsift::agent {
namespace {

using protocol::kPageSize;
using unwinder::DynamicSection;

// What the loader would bind a lazy slot to, beside a function's address.
constexpr std::uint64_t kNoRuntime = 0;  // or perhaps a tool's wrapper
constexpr std::uint64_t kOneOfSeveralRuntimes = 1;

constinit std::array<Hook, kStubCount> hooks{};
constinit std::atomic<std::size_t> hooks_used{0};
constinit std::array<std::atomic<std::uint64_t>, kRuntimeEntries.size()> lazy_bindings{};
constinit std::atomic<bool> has_met_runtime{false};
constinit std::atomic<bool> has_ompt_tool{false};
constinit decltype(&::dl_iterate_phdr) iterate_modules = nullptr;  // set if hooks are wanted

constexpr const char* after_prefix(const char* text, std::string_view prefix) {
  for (const char letter : prefix) {
    if (*text++ != letter) return nullptr;
  }
  return text;
}

class Module {
 public:
  explicit Module(const dl_phdr_info& info) : info_(info) {}

  bool holds(std::uint64_t address) const {
    return address >= info_.dlpi_addr && std::ranges::any_of(segments(), [&](const auto& one) {
             return one.p_type == PT_LOAD && address - start_of(one) < one.p_memsz;
           });
  }

  DynamicSection dynamic() const {
    static constexpr Elf64_Dyn kEmpty{};
    const auto found = std::ranges::find(segments(), PT_DYNAMIC, &Elf64_Phdr::p_type);
    return {info_.dlpi_addr, found != segments().end()
                                 ? reinterpret_cast<const Elf64_Dyn*>(start_of(*found))
                                 : &kEmpty};
  }

  std::uint64_t* slot_of(const Elf64_Rela& relocation) const {
    return reinterpret_cast<std::uint64_t*>(info_.dlpi_addr + relocation.r_offset);
  }

  /// The loader has made some slots read-only, and so they are again afterwards.
  void write(std::uint64_t* slot, std::uint64_t value) const {
    const std::uint64_t page = reinterpret_cast<std::uint64_t>(slot) / kPageSize;
    const bool is_protected = std::ranges::any_of(segments(), [&](const auto& one) {
      return one.p_type == PT_GNU_RELRO && page >= start_of(one) / kPageSize &&
             page < (start_of(one) + one.p_memsz) / kPageSize;
    });
    const auto protect = [&](int access) {
      return !is_protected || system_call(SYS_mprotect, page * kPageSize, kPageSize, access) == 0;
    };
    if (!protect(PROT_READ | PROT_WRITE)) return;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    protect(PROT_READ);
  }

  /// libomp opens this tool unasked. It does nothing without ThreadSanitizer.
  bool is_archer() const {
    for (const char* rest = info_.dlpi_name; *rest != '\0'; ++rest) {
      if (after_prefix(rest, "libarcher.so") != nullptr) return true;
    }
    return false;
  }

 private:
  std::span<const Elf64_Phdr> segments() const { return {info_.dlpi_phdr, info_.dlpi_phnum}; }
  std::uint64_t start_of(const Elf64_Phdr& segment) const {
    return info_.dlpi_addr + segment.p_vaddr;
  }

  const dl_phdr_info& info_;
};

template <class Visit>
void for_each_module(Visit visit) {
  iterate_modules(
      [](dl_phdr_info* info, std::size_t, void* context) {
        (*static_cast<Visit*>(context))(Module(*info));
        return 0;
      },
      static_cast<void*>(&visit));
}

bool is_runtime(const DynamicSection& symbols) { return symbols.defines("omp_get_wtick"); }

bool names_tool_library() {
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const char* value = after_prefix(*variable, "OMP_TOOL_LIBRARIES=");
    if (value != nullptr && *value != '\0') return true;
  }
  return false;
}

void survey_definitions() {
  std::array<std::uint64_t, kRuntimeEntries.size()> bindings{};
  std::array<bool, kRuntimeEntries.size()> is_wrapped{};
  bool runtime_takes_tools = false;
  bool has_tool = names_tool_library();
  for_each_module([&](const Module& module) {
    const DynamicSection symbols = module.dynamic();
    const bool in_runtime = is_runtime(symbols);
    if (symbols.defines("ompt_start_tool") && !module.is_archer()) {
      (in_runtime ? runtime_takes_tools : has_tool) = true;
    }
    has_tool = has_tool || symbols.defines("__tsan_init");
    for (std::size_t index = 0; index < bindings.size(); ++index) {
      const char* name = kRuntimeEntries[index].name;
      if (!symbols.defines(name)) continue;
      is_wrapped[index] = is_wrapped[index] || !in_runtime;
      bindings[index] = bindings[index] != kNoRuntime || !in_runtime
                            ? kOneOfSeveralRuntimes
                            : reinterpret_cast<std::uint64_t>(symbols.find(name));
    }
  });
  for (std::size_t index = 0; index < bindings.size(); ++index) {
    lazy_bindings[index] = is_wrapped[index] ? kNoRuntime : bindings[index];
  }
  // Such a tool is told each region's return address, which would be ours.
  if (runtime_takes_tools && has_tool) has_ompt_tool = true;
}

bool is_in_a_runtime(std::uint64_t function) {
  bool found = false;
  for_each_module([&](const Module& module) {
    found = found || (module.holds(function) && is_runtime(module.dynamic()));
  });
  return found;
}

const RuntimeEntry* entry_named(const char* name) {
  if (after_prefix(name, "GOMP_") == nullptr && after_prefix(name, "__kmpc_") == nullptr) {
    return nullptr;
  }
  const auto* found = std::ranges::find_if(kRuntimeEntries, [&](const RuntimeEntry& entry) {
    return unwinder::is_same_name(entry.name, name);
  });
  return found != kRuntimeEntries.end() ? found : nullptr;
}

// Bound slots share a hook. A lazy one takes that of an unloaded slot at the same address.
Hook* hook_for(const RuntimeEntry& entry, std::uint64_t function, std::uint64_t* lazy_slot) {
  for (Hook& hook : std::span(hooks).first(std::min(hooks_used.load(), hooks.size()))) {
    if (hook.entry == &entry && hook.lazy_slot == lazy_slot &&
        (lazy_slot != nullptr || hook.function == function)) {
      return &hook;
    }
  }
  const std::size_t number = hooks_used++;
  return number < hooks.size() ? &hooks[number] : nullptr;
}

std::uint64_t stub_of(const Hook& hook) { return hook_stub(&hook - hooks.data()); }

void hook_calls(const Module& module) {
  const DynamicSection symbols = module.dynamic();
  for (const std::span<const Elf64_Rela> relocations : symbols.relocations()) {
    for (const Elf64_Rela& relocation : relocations) {
      if (!binds_call(relocation) && !binds_address(relocation)) continue;
      const Elf64_Sym& symbol = symbols.symbol_of(relocation);
      // A weak reference asks whether there is a runtime, and perhaps which.
      if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_WEAK) continue;
      const RuntimeEntry* entry = entry_named(symbols.name_of(symbol));
      if (entry == nullptr) continue;
      std::uint64_t* slot = module.slot_of(relocation);
      const std::uint64_t target = *slot;
      const bool is_lazy = binds_call(relocation) && module.holds(target);
      if (!is_lazy && !is_in_a_runtime(target)) continue;
      Hook* hook = hook_for(*entry, target, is_lazy ? slot : nullptr);
      if (hook == nullptr) return;
      hook->entry = entry;
      hook->function = is_lazy ? 0 : target;
      hook->lazy_slot = is_lazy ? slot : nullptr;
      hook->binder = target;
      module.write(slot, stub_of(*hook));
    }
  }
}

// Whether it is a runtime, or something that changes what we may do with one.
bool calls_for_survey(const Module& module) {
  const DynamicSection symbols = module.dynamic();
  if (is_runtime(symbols)) has_met_runtime = true;
  return has_met_runtime && (is_runtime(symbols) || symbols.defines("ompt_start_tool") ||
                             std::ranges::any_of(kRuntimeEntries, [&](const RuntimeEntry& one) {
                               return symbols.defines(one.name);
                             }));
}

}  // namespace

void hook_startup_modules() {
  iterate_modules = CALLSIFT_LIBC(dl_iterate_phdr);
  if (iterate_modules == nullptr) return;
  for_each_module([](const Module& module) {
    if (is_runtime(module.dynamic())) has_met_runtime = true;
  });
  if (!has_met_runtime) return;
  survey_definitions();
  for_each_module(hook_calls);
}

// A runtime's `_init` comes before that of any library that needs it.
void hook_module_at(std::uint64_t address) {
  if (iterate_modules == nullptr || process.is_confined ||
      find_permanent_module(address) != nullptr) {
    return;
  }
  for_each_module([&](const Module& module) {
    if (!module.holds(address)) return;
    if (calls_for_survey(module)) survey_definitions();
    if (has_met_runtime) hook_calls(module);
  });
}

Hook& hook_numbered(std::size_t number) { return hooks[number]; }

Destination destination_of(Hook& hook) {
  const bool may_follow = !has_ompt_tool.load(std::memory_order_relaxed);
  if (const std::uint64_t function = hook.function) return {function, may_follow};
  // Left to the loader, the slot would be unhooked for a moment, just as other threads first call.
  const std::uint64_t binding = lazy_bindings[hook.entry - kRuntimeEntries.data()];
  if (binding > kOneOfSeveralRuntimes) return {hook.function = binding, may_follow};
  return {hook.binder,
          may_follow && binding != kNoRuntime && hook.entry->span == RuntimeEntry::Span::whole,
          true};
}

std::uint64_t hook_again(Hook& hook) {
  const std::uint64_t target = __atomic_load_n(hook.lazy_slot, __ATOMIC_ACQUIRE);
  if (target == stub_of(hook)) return hook.function;
  hook.function = target;
  __atomic_store_n(hook.lazy_slot, stub_of(hook), __ATOMIC_RELEASE);
  return target;
}

}  // namespace callsift::agent
