#include "profiler/recorder/process/python/remote_memory.hpp"

#include <algorithm>

namespace callsift {

void RemoteMemory::begin(Task task) {
  if (!file_ || (!file_->is_kept() && task.tid != task_.tid)) {
    file_.emplace(task_ = task, "mem", Worth::watches_process);
  }
  changing_.clear();
  lasting_.clear();
}

bool RemoteMemory::copy(std::uint64_t address, void* out, std::size_t size) const {
  return file_ && file_->read(out, size, address) == static_cast<ssize_t>(size);
}

const std::byte* RemoteMemory::view_in(Pages& pages, std::uint64_t address, std::size_t size) {
  joined_.clear();
  while (joined_.size() < size) {
    const std::uint64_t next = address + joined_.size();
    const auto [page, is_new] = pages.try_emplace(next / kPageSize * kPageSize);
    if (is_new && !copy(page->first, page->second.data(), kPageSize)) {
      pages.erase(page);
      return nullptr;
    }
    const std::byte* part = &page->second[next % kPageSize];
    const std::size_t length = std::min(size - joined_.size(), kPageSize - next % kPageSize);
    if (length == size) return part;
    joined_.insert(joined_.end(), part, part + length);
  }
  return joined_.data();
}

}  // namespace callsift
