#include "profiler/agent/signal/modules/own_runtime.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "profiler/agent/signal/modules/module_table.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "unwinder/runtimes/engines.hpp"

namespace callsift::agent {
namespace {

using protocol::kPageSize;

constinit std::atomic<std::uint64_t> library{0};
// These change under the handler's lock, and not once a walk has been given them.
constinit unwinder::JvmSearch search;
constinit unwinder::JvmLayout layout, early_layout;
constinit unwinder::Engine engine = unwinder::Engine::none;
constinit std::atomic<bool> has_sought_engine{false};
constinit std::atomic<bool> is_known{false};
constinit std::array<std::atomic<std::uint64_t>, 1 << 14> readable_pages{};

std::atomic<std::uint64_t>& entry_of(std::uint64_t page) {
  return readable_pages[page % readable_pages.size()];
}

const unwinder::JvmLayout* seek_jvm(unwinder::Target& memory) {
  if (known_jvm() != nullptr) return &layout;
  std::uint64_t begin = library.load(std::memory_order_relaxed);
  // No sample need have fallen in the library, if sampling began late.
  if (const protocol::Header* header = shared_header(); begin == 0 && header != nullptr) {
    begin = header->generated_code.jvm_library.load(std::memory_order_relaxed);
  }
  if (begin == 0 || !memory.enter_decoder()) return nullptr;
  if (known_jvm() == nullptr && search.find(memory, begin, layout)) {
    if (layout.interpreter != 0) is_known.store(true);
    if (early_layout.heaps[0].code.begin == 0) early_layout = layout;
  }
  const bool is_starting = early_layout.heaps[0].code.begin != 0;
  memory.leave_decoder();
  return known_jvm() != nullptr ? &layout : is_starting ? &early_layout : nullptr;
}

unwinder::Engine seek_engine(unwinder::Target& memory) {
  if (!has_sought_engine.load(std::memory_order_acquire)) {
    if (!memory.enter_decoder()) return unwinder::Engine::none;
    for (std::size_t index = 0; !has_sought_engine; ++index) {
      const unwinder::CodeModule* module = permanent_module(index);
      if (module != nullptr) engine = engine_in(memory, module->begin);
      has_sought_engine = module == nullptr || engine != unwinder::Engine::none;
    }
    memory.leave_decoder();
  }
  return engine;
}

}  // namespace

void note_jvm_library(std::uint64_t begin) { library.store(begin, std::memory_order_relaxed); }

const unwinder::JvmLayout* known_jvm() {
  return is_known.load(std::memory_order_acquire) ? &layout : nullptr;
}

unwinder::Runtime seek_runtime(unwinder::Target& memory) {
  return {seek_jvm(memory), &memory, seek_engine(memory)};
}

bool is_readable_jvm_page(std::uint64_t page) {
  return known_jvm() != nullptr && entry_of(page).load(std::memory_order_relaxed) == page;
}

void note_readable_page(std::uint64_t page) {
  if (known_jvm() == nullptr) return;
  for (const unwinder::JvmLayout::Heap& heap : layout.heaps) {
    for (const auto [begin, end] : {heap.code, heap.segments}) {
      if (page * kPageSize - begin < end - begin) entry_of(page).store(page);
    }
  }
}

bool give_up_jvm_pages(std::uint64_t begin, std::uint64_t size) {
  if (known_jvm() == nullptr) return false;
  bool is_touched = false;
  for (const unwinder::JvmLayout::Heap& heap : layout.heaps) {
    for (const unwinder::CodeRange range : {heap.code, heap.segments}) {
      const std::uint64_t end = std::min(range.end, begin + size);
      for (auto page = std::max(range.begin, begin) / kPageSize; page * kPageSize < end; ++page) {
        std::uint64_t expected = page;
        is_touched = entry_of(page).compare_exchange_strong(expected, 0) || is_touched;
      }
    }
  }
  return is_touched;
}

}  // namespace callsift::agent
