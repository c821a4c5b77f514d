// Follows the name that a process gives itself, by overwriting its arguments or through `prctl`.
#pragma once

#include "profiler/recorder/process/address_space.hpp"

namespace callsift {

/// The two places in which a process can rename itself.
struct Title {
  std::string first_word;  // empty once it has ended
  std::string kernels_name;
};
Title read_title(pid_t pid);

class TitleWatch {
 public:
  TitleWatch(Journal& journal, const AddressSpace& space)
      : journal_(journal), space_(space), title_(space.process().name) {}

  /// Ever more seldom, since most processes never rename themselves, and servers do it early.
  bool is_due(std::uint64_t now_ns);
  void saw(const Title& seen);

 private:
  std::string title_of(std::string first_word, const std::string& kernels_name) const;

  Journal& journal_;
  const AddressSpace& space_;
  std::string title_;
  std::uint64_t due_ns_ = 0;
  std::uint64_t interval_ns_ = 125'000'000;
};

}  // namespace callsift
