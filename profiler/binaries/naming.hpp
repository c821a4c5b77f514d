// Gives a profile its function names, files and lines, by running the symbolizer on each module.
#pragma once

#include <future>
#include <map>
#include <memory>

#include "model/profile.hpp"
#include "symbolizer/symbolizer.hpp"

namespace callsift {

/// Descriptors of modules' files that were opened while the program ran, and so outlive a deletion
/// or a rebuild. The caller keeps them open. Other modules are looked for at their paths.
using OpenModules = std::map<ModuleId, int>;

symbolizer::Binary binary_of(const Profile& profile, ModuleId id,
                             const OpenModules& open_modules = {});

/// Opens modules' debug files on another thread while the program still runs, so that little is
/// left for the end. Only small modules, since that takes a CPU that the program may want.
class EarlyOpening {
 public:
  /// Does nothing if it has that module, or is busy with another.
  void offer(ModuleId id, const Module& module, int descriptor, const symbolizer::Options& options);

  /// Null if it was not opened. Calls for different modules may run in parallel.
  std::unique_ptr<symbolizer::OpenedBinary> take(ModuleId id);

 private:
  std::map<ModuleId, std::future<std::unique_ptr<symbolizer::OpenedBinary>>> opened_;
  ModuleId latest_ = kNone;
};

/// Replaces `files`, `functions`, every location's `frames`, and the names of wait objects and
/// data, and takes glibc's cancellation stubs off the stacks. Returns notes on
/// what could not be named, and what would mend that.
Notes name_profile(Profile& profile, const OpenModules& open_modules = {},
                   const symbolizer::Options& options = {}, EarlyOpening early = {});

}  // namespace callsift
