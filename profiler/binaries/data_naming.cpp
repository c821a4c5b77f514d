#include "profiler/binaries/data_naming.hpp"

#include <set>

#include "model/cache_lines.hpp"
#include "symbolizer/data_names.hpp"

namespace callsift {

void name_shared_data(Profile& profile, const OpenModules& open_modules,
                      const symbolizer::Options& options) {
  std::map<ModuleId, std::set<std::uint64_t>> wanted;
  for (const LineSamples& line : lines_of_several_threads(profile)) {
    const Mapping* mapping = mapping_of(profile, line);
    if (mapping == nullptr) continue;
    for (const LineSample& sample : line.samples) {
      wanted[mapping->module].insert(line.address + sample.offset - mapping->bias);
    }
  }
  profile.accesses.names.clear();
  for (const auto& [id, distinct] : wanted) {
    const std::vector<std::uint64_t> addresses(distinct.begin(), distinct.end());
    const auto names =
        symbolizer::name_data(binary_of(profile, id, open_modules), addresses, options);
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      if (names[i].variable.empty()) continue;
      profile.accesses.names.push_back({id, addresses[i], names[i].variable, names[i].member});
    }
  }
}

}  // namespace callsift
