// Follows the regions of one process: copies its tallies to the recording, and says which regions
// a sample fell in.
#pragma once

#include <map>

#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/process/address_space.hpp"
#include "profiler/recorder/x86_64/processor.hpp"

namespace callsift {

class ProcessRegions {
 public:
  ProcessRegions(Journal& journal, const protocol::Header& header, const AddressSpace& space)
      : journal_(journal), header_(header), space_(space) {}

  /// Any slot may turn out to hold tallies. It must outlive this object's use.
  void add_slot(const protocol::Slot& slot) { slots_.push_back(&slot); }

  /// For Sample::region: kNone, kPausedRegion, or a path that is entered in the recording.
  RegionPathId path(protocol::RegionPath path);
  RegionPathId current_path(const protocol::Slot& slot) { return path(path_of(header_, slot)); }

  /// Writes less and less often, since each time adds all the histograms to the file again.
  void checkpoint(std::uint64_t now_ns);
  void write();

 private:
  struct Region {
    std::vector<const protocol::RegionTally*> tallies;
    std::optional<std::uint32_t> id;
    RegionPasses written;
  };

  void find_new_tallies();
  RegionPathId enter_path(protocol::RegionPath path, unsigned depth_left);
  void note_limits();

  Journal& journal_;
  const protocol::Header& header_;
  const AddressSpace& space_;
  CounterRate rate_;
  std::uint64_t born_ns_ = monotonic_ns();
  std::uint64_t due_ns_ = 0;
  std::vector<const protocol::Slot*> slots_;
  std::map<const protocol::Slot*, std::size_t> tallies_seen_;
  std::map<std::string, Region> regions_;
  std::map<std::uint64_t, std::string> names_;  // by the key of a path with no outer one
  std::map<protocol::RegionPath, RegionPathId> paths_;
};

}  // namespace callsift
