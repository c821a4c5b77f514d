#include "profiler/recorder/process/address_space.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace callsift {

AddressSpace::AddressSpace(Sink& sink, Process process, pid_t own_pid)
    : journal_(sink.journal),
      files_(sink.files),
      process_(std::move(process)),
      id_(journal_.writer().add(process_)),
      jit_(journal_, pid(), own_pid) {}

MappedModule& AddressSpace::add_module(MappedModule range, const std::string& path,
                                       std::span<const std::uint8_t> build_id, bool is_agent) {
  // The loader and the kernel may know one file by different paths.
  const std::string id = fmt::format("{:02x}", fmt::join(build_id, ""));
  for (MappedModule& known : modules_) {
    if (known.begin == range.begin && known.file != nullptr && !id.empty() &&
        known.file->module.build_id == id) {
      return known;
    }
  }
  (is_agent ? range.hidden_file : range.file) = &files_.find(pid(), range.begin, path, id);
  return add_module(range);
}

std::pair<MappedModule&, Placement> AddressSpace::add_module(const MapsLine& line) {
  MappedFile& file = files_.find(FileView(pid()), line);
  const Placement placed = files_.rules_of(file).code().place(line);
  for (MappedModule& known : modules_) {
    if (known.file == &file && known.bias == placed.bias) return {known, placed};
  }
  return {add_module({placed.bias, placed.begin, placed.end, &file}), placed};
}

ModuleId AddressSpace::record(MappedModule& module) {
  MappedFile& file = *module.file;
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
    if (module == nullptr) {
      const LocationId generated = jit_.location(kind, address);
      // The recording is to show whose code this is, even if no frame lies in the runtime's file.
      if (const std::uint64_t in_runtime = jit_.take_runtimes_address()) module_holding(in_runtime);
      return generated;
    }
    address = original.value_or(address);
  }
  if (module->file == nullptr) return kNone;
  return journal_.location(kind, record(*module), address - module->bias);
}

WaitObjectId AddressSpace::wait_object(std::optional<WaitKind> kind, std::uint64_t address) {
  if (!kind) return kNone;
  if (kind != WaitKind::gil && is_gil(address)) return wait_object(WaitKind::gil, gil_.begin);
  if (kind == WaitKind::futex && lock_behind_.contains(address)) {
    return wait_object(WaitKind::mutex, lock_behind_.at(address));
  }
  // A program may make a new lock for every request. Past this many, those on the heap become one.
  constexpr std::size_t kMaxWaitObjects = 65'536;
  if (const auto known = wait_objects_.find({address, *kind}); known != wait_objects_.end()) {
    return known->second;
  }
  WaitObject object{.process = id(), .kind = *kind, .address = address};
  if (const MappedModule* holder = module_holding(address); holder && holder->file) {
    object.module = holder->file->id;
    object.elf_address = address - holder->bias;
  } else if (wait_objects_.size() >= kMaxWaitObjects && address != 0) {
    journal_.note(process_, make_note("many_wait_objects", process_.name, kMaxWaitObjects));
    return wait_object(kind, 0);
  }
  return wait_objects_[{address, *kind}] = journal_.writer().add(object);
}

}  // namespace callsift
