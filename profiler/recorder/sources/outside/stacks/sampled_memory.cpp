#include "profiler/recorder/sources/outside/stacks/sampled_memory.hpp"

#include <algorithm>
#include <cstring>

namespace callsift {

void SampledMemory::begin_copy(Task task, unwinder::StackWindow copy) {
  if (memory_ && task.tid != task_.tid && !memory_->is_kept()) memory_.reset();
  task_ = task;
  stack = copy;
  is_live_ = false;
  last_code_ = nullptr;
  pages_.clear();
  code_.fiber_root = fiber_root;
}

// A first thread that has left before the others has no memory to show.
const TaskFile& SampledMemory::memory() {
  if (!memory_) memory_.emplace(task_, "mem", Worth::watches_process);
  return *memory_;
}

bool SampledMemory::begin_live(Task task, std::uint64_t address, std::size_t size,
                               std::span<const std::uint64_t> as_sampled) {
  if (!as_sampled.empty()) size = as_sampled.size_bytes();
  begin_copy(task, {});
  is_live_ = true;
  if (live_stack_.size() < size) live_stack_.resize(size);
  const ssize_t got = memory().read(live_stack_.data(), size, address);
  if (got <= 0) return false;
  stack = {address, static_cast<std::uint64_t>(got), live_stack_.data()};
  echo_.resize(std::min<std::size_t>(stack.size, kPageSize));
  memory().read(echo_.data(), echo_.size(), address + stack.size - echo_.size());
  if (!as_sampled.empty()) {
    std::memcpy(echo_.data(), as_sampled.data(), echo_.size());
    take_echo();
  }
  return true;
}

void SampledMemory::take_echo() {
  std::ranges::copy(echo_, &live_stack_[stack.size - echo_.size()]);
  pages_.clear();
}

bool SampledMemory::read_live(std::uint64_t address, std::uint64_t& word) {
  const auto [page, is_new] = pages_.try_emplace(address / kPageSize * kPageSize);
  if (is_new && memory().read(page->second.data(), page->second.size(), page->first) <= 0) {
    pages_.erase(page);
    return false;
  }
  std::memcpy(&word, &page->second[address - page->first], sizeof word);
  return true;
}

bool SampledMemory::read(std::uint64_t address, std::uint64_t& word) {
  if (const std::uint64_t offset = address - stack.begin;
      offset < stack.size && stack.size - offset >= sizeof word) {
    std::memcpy(&word, stack.bytes + offset, sizeof word);
    return true;
  }
  if ((last_code_ != nullptr && last_code_->read(address, word)) || code_.read(address, word) ||
      ((is_live_ || generated_.contains(address)) && read_live(address, word))) {
    return true;
  }
  // libunwind follows a rule's pointer to its personality routine, and has no use for the value.
  if (last_code_ != nullptr &&
      last_code_->rules.code().read(address - last_code_->bias, word, true)) {
    return true;
  }
  missed_ = address;
  return false;
}

const unwinder::CodeModule* SampledMemory::module_at(std::uint64_t address) {
  LoadedCode* code = code_.code_at(address);
  if (code == nullptr) return nullptr;
  last_code_ = code;
  return &code->code;
}

SampledMemory::PlacedRules SampledMemory::rules_of(const unwinder::CodeModule& module) {
  const LoadedCode& code = *code_.code_at(module.begin);
  return {&code.rules, code.bias};
}

}  // namespace callsift
