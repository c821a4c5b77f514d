#include "profiler/recorder/sink/kernel_frames.hpp"

#include <string>

#include "model/kernel_code.hpp"
#include "profiler/os/kernel_files.hpp"

namespace callsift {

const KernelSymbols& KernelFrames::symbols() {
  if (symbols_) return *symbols_;
  const KernelSymbols& read = symbols_.emplace(kernel_file(listing_));
  if (read.empty()) journal_.note(make_note("kernel_names_hidden"));
  return read;
}

ModuleId KernelFrames::module_of(std::string_view loadable) {
  const auto [entry, is_new] = modules_.try_emplace(loadable);
  if (is_new) entry->second = journal_.writer().add(Module{.path = kernel_path(loadable)});
  return entry->second;
}

LocationId KernelFrames::location(LocationKind kind, std::uint64_t address) {
  auto& known = kind == LocationKind::return_address ? return_addresses_ : instructions_;
  const auto [entry, is_new] = known.try_emplace(address);
  if (is_new) entry->second = enter(kind, address);
  return entry->second;
}

LocationId KernelFrames::enter(LocationKind kind, std::uint64_t address) {
  // After a call that never returns comes another function.
  const auto symbol = symbols().find(address - (kind == LocationKind::return_address ? 1 : 0));
  RecordingWriter& writer = journal_.writer();
  if (!symbol) {
    // It has no offset, and its address is not to be stored.
    if (unknown_ == kNone) unknown_ = writer.add(Location{.module = module_of({})});
    return unknown_;
  }
  const auto [entry, is_new] = unwritten_.try_emplace(symbol->begin);
  JitFunction& function = entry->second;
  if (is_new) {
    function = {.module = module_of(symbol->module),
                .address = symbol->begin - symbol->module_begin,
                .size = symbol->end - symbol->begin,
                .name = std::string(symbol->name).append(kKernelMark)};
  }
  return function.locations.emplace_back(writer.add(Location{
      .kind = kind, .module = function.module, .address = address - symbol->module_begin}));
}

void KernelFrames::checkpoint() {
  for (const auto& [address, function] : unwritten_) journal_.writer().add(function);
  unwritten_.clear();
}

}  // namespace callsift
