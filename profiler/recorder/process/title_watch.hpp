// Follows the name that a process gives itself, by overwriting its arguments or through `prctl`.
#pragma once

#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/process/address_space.hpp"

namespace callsift {

class TitleWatch {
 public:
  TitleWatch(Journal& journal, AddressSpace& space, const protocol::Header& header)
      : journal_(journal), space_(space), header_(header), title_(space.process().name) {}

  /// Looks ever more seldom, since most processes never rename themselves, and servers do it early.
  void checkpoint(std::uint64_t now_ns);
  void look();

 private:
  std::string title_of(std::string first_word, const std::string& kernels_name) const;

  Journal& journal_;
  AddressSpace& space_;
  const protocol::Header& header_;
  std::string title_;
  std::uint64_t due_ns_ = 0;
  std::uint64_t interval_ns_ = 125'000'000;
};

}  // namespace callsift
