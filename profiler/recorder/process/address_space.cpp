#include "profiler/recorder/process/address_space.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace callsift {

AddressSpace::AddressSpace(Journal& journal, ModuleFiles& files, JitWatch& jit, Process process)
    : journal_(journal), files_(files), jit_(jit), process_(std::move(process)) {}

ProcessId AddressSpace::id() {
  if (id_ == kNone) id_ = journal_.writer().add(process_);
  return id_;
}

void AddressSpace::read_module_log(const protocol::Header& header) {
  using Role = protocol::ModuleEntry::Role;
  const std::size_t used = std::min<std::size_t>(header.module_log_used, header.module_log.size());
  protocol::ModuleEntry entry;
  while (log_read_ + sizeof entry <= used) {
    const auto* bytes = reinterpret_cast<const char*>(&header.module_log[log_read_]);
    std::memcpy(&entry, bytes, sizeof entry);
    log_read_ += protocol::size_in_log(entry);
    if (log_read_ > used || entry.index >= protocol::kMaxModules ||
        entry.build_id_size > entry.build_id.size()) {
      continue;
    }
    std::optional path = std::string(bytes + sizeof entry, entry.path_size);
    if (entry.role == Role::vdso) path = kVdsoPath;
    if (entry.role == Role::agent) path.reset();
    if (entry.index >= logged_.size()) logged_.resize(entry.index + 1);
    logged_[entry.index] = &add_module({entry.bias, entry.begin, entry.end}, path,
                                       std::span(entry.build_id).first(entry.build_id_size));
    logged_[entry.index]->is_vdso = entry.role == Role::vdso;
  }
}

MappedModule* AddressSpace::logged_module(unwinder::ModuleIndex index) {
  return index < logged_.size() ? logged_[index] : nullptr;
}

MappedModule& AddressSpace::add_module(MappedModule range, const std::optional<std::string>& path,
                                       std::span<const std::uint8_t> build_id) {
  if (path) {
    // The loader and the kernel may know one file by different paths.
    const std::string id = fmt::format("{:02x}", fmt::join(build_id, ""));
    for (MappedModule& known : modules_) {
      if (known.begin == range.begin && known.file != nullptr && !id.empty() &&
          known.file->module.build_id == id) {
        return known;
      }
    }
    range.file = &files_.find(static_cast<pid_t>(process_.pid), range.begin, *path, id);
  }
  return modules_.emplace_back(range);
}

ModuleId AddressSpace::record(MappedModule& module) {
  ModuleFile& file = *module.file;
  if (file.id == kNone) file.id = journal_.writer().add(file.module);
  if (!std::exchange(module.is_recorded, true)) {
    journal_.writer().add(Mapping{id(), file.id, module.bias, module.begin, module.end,
                                  journal_.since_start(monotonic_ns())});
  }
  return file.id;
}

MappedModule* AddressSpace::module_holding(std::uint64_t address) {
  const auto holder = std::find_if(modules_.rbegin(), modules_.rend(), [&](const auto& module) {
    return address >= module.begin && address < module.end;
  });
  if (holder == modules_.rend()) return nullptr;
  if (holder->file != nullptr) record(*holder);
  return &*holder;
}

LocationId AddressSpace::location(unwinder::Frame frame, MappedModule* module) {
  const LocationKind kind =
      frame.is_return_address() ? LocationKind::return_address : LocationKind::instruction;
  std::uint64_t address = frame.address();
  if (module == nullptr) {
    const std::optional<std::uint64_t> original = jit_.original_of(address);
    if (original) module = module_holding(*original);
    if (module == nullptr) return jit_.location(kind, address);
    address = original.value_or(address);
  }
  if (module->file == nullptr) return kNone;
  return journal_.location(kind, record(*module), address - module->bias);
}

WaitObjectId AddressSpace::wait_object(protocol::WaitKind kind, std::uint64_t address) {
  if (kind == protocol::WaitKind::none || kind > protocol::WaitKind::barrier) return kNone;
  if (kind == protocol::WaitKind::futex && lock_behind_.contains(address)) {
    return wait_object(protocol::WaitKind::mutex, lock_behind_.at(address));
  }
  // A program may make a new lock for every request. Past this many, those on the heap become one.
  constexpr std::size_t kMaxWaitObjects = 65'536;
  if (const auto known = wait_objects_.find({address, kind}); known != wait_objects_.end()) {
    return known->second;
  }
  WaitObject object{.process = id(),
                    .kind = static_cast<WaitKind>(static_cast<int>(kind) - 1),
                    .address = address};
  if (const MappedModule* holder = module_holding(address); holder && holder->file) {
    object.module = holder->file->id;
    object.elf_address = address - holder->bias;
  } else if (wait_objects_.size() >= kMaxWaitObjects && address != 0) {
    journal_.note(process_,
                  fmt::format("'{}' waited on more than {} objects. Later ones share address 0.",
                              process_.name, kMaxWaitObjects));
    return wait_object(kind, 0);
  }
  return wait_objects_[{address, kind}] = journal_.writer().add(object);
}

}  // namespace callsift
