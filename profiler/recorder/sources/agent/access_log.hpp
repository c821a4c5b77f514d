// Enters one process's register samples in the recording, with what it takes to read them later:
// the code that was running, and the parts of the memory map that it was using.
#pragma once

#include <map>

#include "profiler/os/proc_files.hpp"
#include "profiler/protocol/records.hpp"
#include "profiler/recorder/process/address_space.hpp"

namespace callsift {

class AccessLog {
 public:
  AccessLog(Journal& journal, AddressSpace& space) : journal_(journal), space_(space) {}

  void add(const protocol::RegisterSample& record, ThreadId thread, std::uint64_t weight_ns);

 private:
  struct KnownSite {
    std::uint32_t id = kNone;
    AccessSite site;
  };

  const KnownSite& site_of(const protocol::RegisterSample& record);
  void enter_area(std::uint64_t address);

  Journal& journal_;
  AddressSpace& space_;
  std::unordered_map<std::uint64_t, KnownSite> sites_;  // the latest at each address
  std::map<std::uint64_t, std::uint64_t> entered_;      // the begin of each area, by its end
  std::vector<MapsLine> maps_;
  std::uint64_t maps_due_ns_ = 0;
};

}  // namespace callsift
