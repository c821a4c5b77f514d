#include "profiler/recorder/process/jit/remote_runtime.hpp"

#include <cstring>
#include <utility>

#include "unwinder/exported_symbols.hpp"
#include "unwinder/runtimes/engines.hpp"

namespace callsift {

void RemoteRuntime::saw_module(const std::string& path, std::uint64_t begin) {
  if (library_ == 0 && unwinder::is_jvm_library(path.c_str())) library_ = begin;
  modules_.push_back(begin);
}

unwinder::Runtime RemoteRuntime::view() {
  while (engine_ == unwinder::Engine::none && searched_ < modules_.size()) {
    engine_ = unwinder::engine_in(*this, modules_[searched_++]);
  }
  if (layout_.interpreter == 0 && library_ != 0 &&
      std::exchange(sought_in_round_, round_) != round_) {
    is_known_ = search_.find(*this, library_, layout_);
  }
  if (engine_ == unwinder::Engine::none && library_ == 0) {
    // Most processes that come here only have some assembly, and are many.
    pages_.clear();
    memory_.reset();
  }
  return {is_known_ ? &layout_ : nullptr, this, engine_};
}

std::uint64_t RemoteRuntime::find(const char* name) {
  for (const std::uint64_t begin : modules_) {
    if (const std::uint64_t found = unwinder::ExportedSymbols(*this, begin).find(name))
      return found;
  }
  return 0;
}

bool RemoteRuntime::read(std::uint64_t address, std::uint64_t& word) {
  constexpr std::size_t kMostPages = 8192;
  if (!memory_) memory_.emplace(Task{pid_, pid_}, "mem", Worth::watches_process);
  if (pages_.size() > kMostPages) pages_.clear();
  const std::uint64_t start = address / kPageSize * kPageSize;
  Page& page = pages_[start];
  if (std::exchange(page.round, round_) != round_) {
    page.is_there |= memory_->read(page.bytes.data(), page.bytes.size(), start) > 0;
  }
  std::memcpy(&word, &page.bytes[address - start], sizeof word);
  return page.is_there;
}

}  // namespace callsift
