#include "profiler/recorder/process/address_space.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace callsift {
namespace {

// A program may make a new lock for every request. Past this many, those on the heap become one.
constexpr std::size_t kMaxWaitObjects = 65'536;

}  // namespace

AddressSpace::AddressSpace(Sink& sink, Process process, pid_t own_pid)
    : journal_(sink.journal),
      files_(sink.files),
      shared_objects_(sink.shared_objects),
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

WaitObjectId AddressSpace::shared_object(WaitObject object, std::uint64_t key) {
  object.is_shared = true;
  if (shared_objects_.size() >= kMaxWaitObjects && !shared_objects_.contains(key)) {
    object = {.process = id(), .kind = object.kind, .is_shared = true};
    key = static_cast<std::uint64_t>(object.kind);
  }
  const auto [known, is_new] = shared_objects_.try_emplace(key);
  if (is_new) known->second = journal_.writer().add(object);
  return known->second;
}

WaitObjectId AddressSpace::named_object(WaitKind kind, const std::string& name, std::uint64_t key) {
  if (const auto known = named_objects_.find({name, kind}); known != named_objects_.end()) {
    return known->second;
  }
  if (named_objects_.size() >= kMaxWaitObjects && name != kOtherFiles) {
    return named_object(kind, std::string(kOtherFiles));
  }
  const WaitObject object{.process = id(), .kind = kind, .name = name};
  if (key != 0) return shared_object(object, key);
  return named_objects_[{name, kind}] = journal_.writer().add(object);
}

WaitObjectId AddressSpace::wait_object(std::optional<WaitKind> kind, std::uint64_t address,
                                       std::uint64_t key) {
  if (!kind) return kNone;
  // The holders of these are found for each process's waiters apart.
  if (key != 0 && kind != WaitKind::mutex && kind != WaitKind::rwlock) {
    return shared_object({.process = id(), .kind = *kind, .address = address}, key);
  }
  if (kind != WaitKind::gil && is_gil(address)) return wait_object(WaitKind::gil, gil_.begin);
  if (kind == WaitKind::futex && lock_behind_.contains(address)) {
    return wait_object(WaitKind::mutex, lock_behind_.at(address));
  }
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
