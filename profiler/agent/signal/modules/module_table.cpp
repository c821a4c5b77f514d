#include "profiler/agent/signal/modules/module_table.hpp"

#include "profiler/agent/signal/modules/module_log.hpp"
#include "profiler/agent/signal/modules/own_runtime.hpp"
#include "profiler/agent/signal/modules/steady_pages.hpp"
#include "profiler/agent/signal/process_state.hpp"

namespace callsift::agent {
namespace {

using unwinder::CodeModule;
using unwinder::Target;

constexpr std::size_t kMaxPermanent = 512;
constexpr std::size_t kBuckets = 2 * protocol::kMaxModules;

struct Known : CodeModule {
  unwinder::LoadedElf elf;
  std::uint64_t fingerprint = 0;
  std::atomic<const char*> name{nullptr};  // the loader's, so only good while it is loaded
  std::atomic<std::uint32_t> published_in{0};
  ModuleRole role = ModuleRole::library;
};

// Raw storage, so that it takes no room in the library's file and no page until it is used.
alignas(Known) constinit std::array<std::byte, sizeof(Known) * protocol::kMaxModules> storage{};
constinit std::size_t known_count = 0;
constinit std::array<std::atomic<Known*>, kBuckets> buckets{};
constinit std::array<const Known*, kMaxPermanent> permanent_by_address{};
constinit std::size_t permanent_count = 0;
constinit std::uint32_t log_generation = 1;

std::size_t bucket_of(std::uint64_t begin) { return (begin >> 12) * 0x9e3779b1 % (kBuckets - 1); }

// Tells apart libraries that take turns at one address.
std::uint64_t fingerprint(Target& memory, const unwinder::LoadedElf& elf, const char* name) {
  std::uint64_t hash = 0;
  if (elf.build_id_size >= sizeof hash && memory.read(elf.build_id, hash)) return hash;
  // A rebuilt one has the same name, but hardly the same distance from its index to its rules.
  if (elf.eh_frame_hdr != 0) memory.read(elf.eh_frame_hdr + 4, hash);
  for (; *name != '\0'; ++name) hash = (hash ^ static_cast<unsigned char>(*name)) * 0x100000001b3;
  return hash;
}

Known* look_up(Target& memory, const LoadedLibrary& library) {
  const char* name = library.name;
  for (std::size_t bucket = bucket_of(library.begin);; bucket = (bucket + 1) % kBuckets) {
    Known* known = buckets[bucket].load(std::memory_order_acquire);
    if (known == nullptr) return nullptr;
    if (known->begin == library.begin && known->elf.dynamic == library.dynamic &&
        known->fingerprint == fingerprint(memory, known->elf, name)) {
      if (known->name.load(std::memory_order_relaxed) != name) known->name = name;
      return known;
    }
  }
}

Known* add(Target& memory, const LoadedLibrary& library, ModuleRole role) {
  const std::uint64_t begin = library.begin;
  const char* name = library.name;
  unwinder::LoadedElf elf;
  if (!describe_loaded_elf(memory, begin, elf)) {
    // A linker script may leave the header out of every segment. The recorder will give the rules.
    if (library.end == 0) return nullptr;
    elf = {.bias = library.bias,
           .end = library.end,
           .code_end = library.end,
           .dynamic = library.dynamic};
  }
  if (known_count == protocol::kMaxModules) {
    report(protocol::Trouble::too_many_modules);
    return nullptr;
  }
  if (unwinder::is_jvm_library(name)) note_jvm_library(begin);
  const CodeModule code{.begin = begin,
                        .end = elf.code_end,
                        .eh_frame_hdr = elf.eh_frame_hdr,
                        .index = static_cast<unwinder::ModuleIndex>(known_count),
                        .is_loader = role == ModuleRole::loader};
  auto* known = new (&storage[known_count++ * sizeof(Known)])
      Known{code, elf, fingerprint(memory, elf, name), name, 0, role};
  std::size_t bucket = bucket_of(begin);
  while (buckets[bucket].load(std::memory_order_relaxed) != nullptr)
    bucket = (bucket + 1) % kBuckets;
  buckets[bucket].store(known, std::memory_order_release);
  return known;
}

}  // namespace

void add_startup_module(Target& memory, const LoadedLibrary& library, ModuleRole role,
                        bool permanent) {
  Known* known = add(memory, library, role);
  if (known == nullptr) return;

  // At once, so that the recorder has the file open before anyone can delete or rebuild it.
  publish(memory, *known);
  if (!permanent || permanent_count == kMaxPermanent) return;
  add_steady_range(known->elf.tables_begin, known->elf.tables_end);
  std::size_t place = permanent_count++;
  permanent_by_address[place] = known;
  for (; place > 0 && permanent_by_address[place - 1]->begin > library.begin; --place) {
    std::swap(permanent_by_address[place], permanent_by_address[place - 1]);
  }
}

const CodeModule* find_permanent_module(std::uint64_t address) {
  const Known* const* first = permanent_by_address.data();
  const Known* const* after = std::partition_point(
      first, first + permanent_count, [&](const Known* known) { return known->begin <= address; });
  return after != first && after[-1]->contains(address) ? after[-1] : nullptr;
}

const CodeModule* permanent_module(std::size_t index) {
  return index < permanent_count ? permanent_by_address[index] : nullptr;
}

const CodeModule* find_unloadable_module(Target& memory, const LoadedLibrary& library) {
  const Known* known = look_up(memory, library);
  if (known != nullptr || !memory.enter_decoder()) return known;
  known = look_up(memory, library);
  if (known == nullptr) known = add(memory, library, ModuleRole::library);
  memory.leave_decoder();
  return known;
}

bool publish(Target& memory, const CodeModule& module) {
  auto& known = const_cast<Known&>(static_cast<const Known&>(module));
  if (known.published_in.load(std::memory_order_acquire) == log_generation) return true;
  if (!memory.enter_decoder()) return false;
  const bool published = known.published_in == log_generation ||
                         append_to_module_log(memory, known, known.elf, known.name, known.role);
  if (published) known.published_in.store(log_generation, std::memory_order_release);
  memory.leave_decoder();
  return published;
}

void forget_what_was_published() { ++log_generation; }

}  // namespace callsift::agent
