#include "profiler/recorder/process/remote_process.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "model/system_files.hpp"

namespace callsift {

RemoteProcess::RemoteProcess(AddressSpace& space)
    : space_(space),
      generated_(space.jit().ranges()),
      task_{space.pid(), space.pid()},
      memory_(task_, "mem", Worth::watches_process) {}

RemoteProcess::PlacedRules RemoteProcess::rules_of(const unwinder::CodeModule& module) {
  const MappedModule& mapped = *modules_[module.index].mapped;
  return {&space_.rules_of(mapped), mapped.bias};
}

void RemoteProcess::begin_look(Task task) {
  task_ = task;
  pages_.clear();
  ++look_;
}

bool RemoteProcess::copy_stack(std::uint64_t stack_pointer) {
  if (page_at(stack_pointer) == nullptr) return false;
  page_at(stack_pointer + kPageSize);
  return true;
}

// The first walk in a process is slow, and its last wait is often followed by its end.
bool RemoteProcess::read_from_file(std::uint64_t start, Page& page) const {
  const MapsLine* line = line_holding(maps_, start);
  struct stat status {};
  if (maps_read_in_look_ != look_ || line == nullptr || line->is_writable ||
      !line->path.starts_with('/') || stat(line->path.c_str(), &status) != 0 ||
      !S_ISREG(status.st_mode) || status.st_ino != line->inode) {
    return false;
  }
  const Descriptor file(open(line->path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto offset = static_cast<off_t>(line->offset + start - line->begin);
  return pread(file.get(), page.data(), page.size(), offset) > 0;
}

const RemoteProcess::Page* RemoteProcess::page_at(std::uint64_t address) {
  const std::uint64_t start = address / kPageSize * kPageSize;
  const auto [entry, is_new] = pages_.try_emplace(start);
  if (is_new && memory_.read(&entry->second, kPageSize, start) != kPageSize &&
      !read_from_file(start, entry->second)) {
    pages_.erase(entry);
    return nullptr;
  }
  return &entry->second;
}

bool RemoteProcess::read(std::uint64_t address, std::uint64_t& word) {
  auto* out = reinterpret_cast<std::byte*>(&word);
  for (std::size_t done = 0; done < sizeof word;) {
    const Page* page = page_at(address + done);
    if (page == nullptr) return false;
    const std::size_t offset = (address + done) % kPageSize;
    const std::size_t size = std::min(sizeof word - done, kPageSize - offset);
    std::memcpy(out + done, page->data() + offset, size);
    done += size;
  }
  return true;
}

std::vector<std::uint8_t> RemoteProcess::build_id_of(const unwinder::LoadedElf& elf) {
  std::vector<std::uint8_t> id(elf.build_id_size <= 64 ? elf.build_id_size : 0);
  if (!read_bytes(*this, elf.build_id, id.data(), id.size())) id.clear();
  return id;
}

// Reading the maps is dear, and code made at run time would ask for it at every look.
const MapsLine* RemoteProcess::mapping_at(std::uint64_t address) {
  constexpr std::uint64_t kTrustedForNs = 1'000'000'000;
  const MapsLine* line = line_holding(maps_, address);
  if (maps_read_in_look_ == look_ ||
      (line != nullptr && line->path.empty() && monotonic_ns() < maps_read_ns_ + kTrustedForNs)) {
    return line;
  }
  maps_ = read_maps(task_);
  maps_read_in_look_ = look_;
  maps_read_ns_ = monotonic_ns();
  return line_holding(maps_, address);
}

const RemoteProcess::Known* RemoteProcess::discover(std::uint64_t address) {
  constexpr std::size_t kMostModules = 8192;
  const MapsLine* holder = mapping_at(address);
  if (holder == nullptr || !(holder->path.starts_with('/') || holder->path == kVdsoPath) ||
      !holder->is_code || modules_.size() >= kMostModules) {
    return nullptr;
  }
  // With some linkers, the start of the file is mapped more than once. The first is the true one.
  for (const MapsLine& line : maps_) {
    unwinder::LoadedElf elf;
    if (line.offset != 0 || line.path != holder->path || line.begin > address ||
        !describe_loaded_elf(*this, line.begin, elf) || address >= elf.code_end) {
      continue;
    }
    const unwinder::CodeModule code{line.begin, elf.code_end, elf.eh_frame_hdr,
                                    static_cast<unwinder::ModuleIndex>(modules_.size()),
                                    glibc_part(line.path) == "ld"};
    Known& known = modules_.emplace_back(Known{code, elf, build_id_of(elf), nullptr, look_});
    const bool is_agent = line.path.find("/libcallsift.so") != std::string::npos;
    known.mapped =
        &space_.add_module({elf.bias, line.begin, elf.end}, line.path, known.build_id, is_agent);
    return &known;
  }
  // A linker script may leave the header out of every segment.
  if (holds_generated_code(*holder) || space_.jit().ranges().original_of(address)) return nullptr;
  auto [mapped, placed] = space_.add_module(*holder);
  placed.code.index = static_cast<unwinder::ModuleIndex>(modules_.size());
  if (placed.code.eh_frame_hdr == 0 || !placed.code.contains(address)) return nullptr;
  return &modules_.emplace_back(Known{placed.code, {}, {}, &mapped, look_});
}

const unwinder::CodeModule* RemoteProcess::module_at(std::uint64_t address) {
  for (Known& known : modules_) {
    if (known.is_gone || !known.contains(address)) continue;
    // Another library may have taken its place.
    if (std::exchange(known.checked_in_look, look_) != look_) {
      known.is_gone = build_id_of(known.elf) != known.build_id;
    }
    if (!known.is_gone) return &known;
  }
  return discover(address);
}

MappedModule* RemoteProcess::module_of(unwinder::Frame frame) {
  return frame.module() < modules_.size() ? modules_[frame.module()].mapped : nullptr;
}

}  // namespace callsift
