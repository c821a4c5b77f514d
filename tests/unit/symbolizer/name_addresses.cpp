// Lets the Python tests call `name_profile`: a request in JSON on standard input, the names in JSON
// on standard output. Each location gets one sample of the same weight.
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>

#include "profiler/binaries/naming.hpp"

namespace callsift {
namespace {

using nlohmann::json;

Profile profile_of(const json& request) {
  Profile profile;
  profile.modules.push_back({request.at("path"), request.value("build_id", "")});
  for (const std::uint64_t address : request.at("addresses")) {
    const auto id = static_cast<std::uint32_t>(profile.locations.size());
    profile.locations.push_back({.module = 0, .address = address});
    profile.stacks.push_back({.location = id});
    profile.samples.push_back({.weight = 1, .stack = id});
  }
  return profile;
}

symbolizer::Options options_of(const json& request) {
  symbolizer::Options options;
  options.debug_folders = request.value("debug_folders", options.debug_folders);
  options.system_debug_folder = request.value("system_debug_folder", options.system_debug_folder);
  options.debuginfod = request.value("debuginfod", options.debuginfod);
  for (const json& mapping : request.value("source_map", json::array())) {
    options.source_map.push_back({mapping.at(0), mapping.at(1)});
  }
  return options;
}

json answer(const json& request) {
  Profile profile = profile_of(request);
  const auto start = std::chrono::steady_clock::now();
  json result = {{"notes", wording_of(name_profile(profile, {}, options_of(request)))}};
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  result["seconds"] = taken.count();

  const auto path = [&](FileId file) { return file == kNone ? "" : profile.files.at(file); };
  for (const Function& function : profile.functions) {
    result["functions"].push_back(json::array({function.name, path(function.file), function.line}));
  }
  for (const Location& location : profile.locations) {
    json& frames = result["locations"].emplace_back();
    for (const SourceFrame& frame : location.frames) {
      frames.push_back(json::array({frame.function, path(frame.file), frame.line}));
    }
  }
  return result;
}

}  // namespace
}  // namespace callsift

int main() try {
  using nlohmann::json;
  // Names from a corrupt file need not be UTF-8.
  std::cout << callsift::answer(json::parse(std::cin))
                   .dump(-1, ' ', false, json::error_handler_t::replace);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
