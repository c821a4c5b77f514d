#include "profiler/recorder/sink/script_locations.hpp"

namespace callsift {

LocationId ScriptLocations::location(const std::string& path, const std::string& function,
                                     std::uint32_t first_line, std::uint32_t line) {
  RecordingWriter& writer = journal_.writer();
  const auto [module, is_new_module] = modules_.try_emplace(path);
  if (is_new_module) module->second = writer.add(Module{.path = path, .role = ModuleRole::script});
  const auto [known, is_new] = locations_.try_emplace({module->second, first_line, line, function});
  if (is_new) {
    known->second = writer.add(Location{
        .module = module->second, .address = line, .label = function, .first_line = first_line});
  }
  return known->second;
}

}  // namespace callsift
