// Shows the unwinder this very process, for one walk, without ever faulting.
#pragma once

#include <array>

#include "profiler/agent/signal/modules/loader_search.hpp"
#include "unwinder/target.hpp"

namespace callsift::agent {

class InProcessTarget final : public unwinder::Target {
 public:
  InProcessTarget();

  bool read(std::uint64_t address, std::uint64_t& word) override;
  const unwinder::CodeModule* module_at(std::uint64_t address) override;
  bool is_generated_code(std::uint64_t address) override;
  bool has_generated_code() override;
  unwinder::Runtime runtime() override;
  bool enter_decoder() override;
  void leave_decoder() override;
  unwinder::Rule rule_beyond_tables(const unwinder::CodeModule&, unwinder::Frame frame) override;

  /// Whether the recorder has yet to answer for the last frame that had no rule.
  bool awaits_rule() const { return awaits_rule_; }

  /// Whether the lock was busy at some point, which also leaves a module unknown.
  bool was_refused() const { return refused_; }
  /// Has the next reads probe afresh.
  void forget_probes() { readable_pages_ = {}; }

 private:
  bool is_readable(std::uint64_t page);

  // What this walk has already checked.
  std::array<std::uint64_t, 8> readable_pages_{};
  std::uint64_t last_page_seen_ = 0;  // of a range of steady pages
  std::array<const unwinder::CodeModule*, 4> unloadable_{};
  unsigned unloadable_count_ = 0;
  LoaderSearch loader_;
  bool refused_ = false;
  bool awaits_rule_ = false;
};

}  // namespace callsift::agent
