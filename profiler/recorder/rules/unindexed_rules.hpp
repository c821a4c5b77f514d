// The unwind rules of a file that its `.eh_frame_hdr` does not lead to: those in `.debug_frame`,
// which may be compressed or in a debug file, and those in an `.eh_frame` that has no such index.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "symbolizer/file_search.hpp"
#include "unwinder/target.hpp"

namespace callsift {

class UnindexedRules {
 public:
  explicit UnindexedRules(const symbolizer::ModuleFiles& files);
  /// From the sections' contents. `address` is that of the first.
  UnindexedRules(symbolizer::Bytes eh_frame, std::uint64_t address,
                 std::vector<std::byte> debug_frame);

  /// By ELF address.
  std::span<const unwinder::UnindexedRule> index() const { return index_; }
  /// The entries of `.debug_frame` are not loaded, and have addresses that no process has.
  bool read(std::uint64_t address, std::uint64_t& word) const;

 private:
  void index_debug_frame();

  std::vector<std::byte> debug_frame_;
  std::vector<unwinder::UnindexedRule> index_;
};

}  // namespace callsift
