// Names the files, pipes and peers in one agent's table, and enters its counts of calls on them.
#pragma once

#include "profiler/protocol/channels.hpp"
#include "profiler/recorder/process/address_space.hpp"
#include "profiler/recorder/x86_64/processor.hpp"

namespace callsift {

class ChannelLog {
 public:
  ChannelLog(Journal& journal, AddressSpace& space, const protocol::Channels& channels)
      : journal_(journal), space_(space), channels_(channels) {}

  std::string name_of(std::uint64_t channel) const;
  void write_counts(const CounterClock& clock);

 private:
  Journal& journal_;
  AddressSpace& space_;
  const protocol::Channels& channels_;
  std::vector<std::array<std::uint64_t, 3>> written_calls_;
};

}  // namespace callsift
