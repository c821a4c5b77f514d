#include "profiler/agent/signal/modules/in_process_target.hpp"

#include <bit>
#include <cerrno>
#include <cstring>

#include "profiler/agent/signal/handler_lock.hpp"
#include "profiler/agent/signal/modules/module_table.hpp"
#include "profiler/agent/signal/modules/own_runtime.hpp"
#include "profiler/agent/signal/modules/steady_pages.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_memory.hpp"

namespace callsift::agent {

using protocol::kPageSize;

namespace {

bool probe(std::uint64_t page) { return probe_page(page) == -EINVAL; }

}  // namespace

InProcessTarget::InProcessTarget() { fiber_root = process.fiber_root; }

bool InProcessTarget::is_readable(std::uint64_t page) {
  if (page == 0) return false;
  std::uint64_t& remembered = readable_pages_[page % readable_pages_.size()];
  if (remembered == page || is_readable_jvm_page(page)) return true;
  const auto [was_readable, last_page] = steady_page(page);
  if (was_readable != nullptr && was_readable->load(std::memory_order_relaxed) &&
      (last_page == last_page_seen_ || probe(last_page))) {
    last_page_seen_ = last_page;
  } else {
    if (!probe(page)) return false;
    note_readable_page(page);
    if (was_readable != nullptr) was_readable->store(true, std::memory_order_relaxed);
  }
  remembered = page;
  return true;
}

bool InProcessTarget::read(std::uint64_t address, std::uint64_t& word) {
  const std::uint64_t page = address / kPageSize;
  const bool is_in_one_page = (address + 7) / kPageSize == page;
  // libunwind reads a word for each byte of a rule.
  const bool is_known = page != 0 && readable_pages_[page % readable_pages_.size()] == page;
  if (!(is_known || is_readable(page)) || !(is_in_one_page || is_readable(page + 1))) return false;
  std::memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
  return true;
}

const unwinder::CodeModule* InProcessTarget::module_at(std::uint64_t address) {
  const unwinder::CodeModule* module = find_permanent_module(address);
  if (module == nullptr) {
    for (const unwinder::CodeModule* checked : unloadable_) {
      if (checked != nullptr && checked->contains(address)) return checked;
    }
    LoadedLibrary library;
    if (!loader_.find(*this, address, library)) return nullptr;
    module = find_unloadable_module(*this, library);
    if (module == nullptr || !module->contains(address) || !publish(*this, *module)) return nullptr;
    return unloadable_[unloadable_count_++ % unloadable_.size()] = module;
  }
  return publish(*this, *module) ? module : nullptr;
}

bool InProcessTarget::is_generated_code(std::uint64_t address) {
  if (known_jvm() != nullptr && known_jvm()->heap_holding(address) != nullptr) return true;
  const protocol::Header* header = shared_header();
  return header != nullptr && header->generated_code.contains(address);
}

bool InProcessTarget::has_generated_code() {
  const protocol::Header* header = shared_header();
  return header != nullptr && !header->generated_code.empty();
}

unwinder::Rule InProcessTarget::rule_beyond_tables(const unwinder::CodeModule&,
                                                   unwinder::Frame frame) {
  const protocol::Header* header = shared_header();
  std::uint64_t rule = 0;
  awaits_rule_ = header == nullptr || !header->given_rules.find(frame.lookup_word(), rule);
  const auto given = awaits_rule_ ? unwinder::Rule{} : std::bit_cast<unwinder::Rule>(rule);
  awaits_rule_ |= given.kind == unwinder::Rule::Kind::go;  // if that fails, a copy may yet serve
  return given;
}

unwinder::Runtime InProcessTarget::runtime() { return seek_runtime(*this); }

bool InProcessTarget::enter_decoder() {
  refused_ = refused_ || !take_handler_lock();
  return !refused_;
}

void InProcessTarget::leave_decoder() { release_handler_lock(); }

}  // namespace callsift::agent
