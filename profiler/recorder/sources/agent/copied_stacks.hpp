// Finishes the walks that the agent had to leave for want of a rule, from its copies of their
// stacks, and gives it the rules, so that it soon needs no more copies.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/process/address_space.hpp"
#include "profiler/recorder/rules/target_with_files.hpp"
#include "unwinder/rule_cache.hpp"

namespace callsift {

struct CopiedStack {
  protocol::StackCopy record;
  std::vector<std::uint64_t> entries;

  std::span<const std::uint64_t> chain() const {
    return std::span(entries).last(std::min<std::size_t>(record.chain_length, entries.size()));
  }
};

struct CopiedCallers {
  struct Caller {
    unwinder::Frame frame;
    MappedModule* module;  // null for generated code
    std::uint64_t stack_pointer;
  };

  std::vector<Caller> frames;  // outermost first
  StackEnd end = StackEnd::no_unwind_data;
};

class CopiedStacks final : private TargetWithFiles {
 public:
  /// `logged` has the agent's modules by its numbers for them.
  CopiedStacks(AddressSpace& space, protocol::Header& header,
               const std::vector<MappedModule*>& logged)
      : space_(space), header_(header), logged_(logged) {}

  /// Those of the frame at which the agent stopped. Without a `copy` there are none, but the agent
  /// still gets that frame's rule.
  CopiedCallers callers_of(unwinder::Frame last, const CopiedStack* copy);

 private:
  struct Known : unwinder::CodeModule {
    MappedModule* mapped = nullptr;
    FileRules* rules = nullptr;
    bool is_go = false;  // and the agent has been told
  };

  bool read(std::uint64_t address, std::uint64_t& word) override;
  const unwinder::CodeModule* module_at(std::uint64_t address) override;
  bool is_generated_code(std::uint64_t address) override {
    return space_.jit().ranges().contains(address);
  }
  bool has_generated_code() override { return !space_.jit().ranges().empty(); }
  unwinder::Runtime runtime() override { return space_.jit().ranges().runtime().view(); }
  unwinder::Rule rule_beyond_tables(const unwinder::CodeModule& module,
                                    unwinder::Frame frame) override;
  PlacedRules rules_of(const unwinder::CodeModule& module) override;

  const Known* known_as(MappedModule& mapped);
  const Known* known_by_maps(std::uint64_t address);
  bool fits_its_code(unwinder::Frame frame);
  void unpack(const CopiedStack& copy);

  AddressSpace& space_;
  protocol::Header& header_;
  const std::vector<MappedModule*>& logged_;
  std::deque<Known> modules_;      // by our own numbers
  std::vector<const Known*> met_;  // in this walk
  std::vector<MapsLine> maps_;
  std::uint64_t maps_due_ns_ = 0;
  std::vector<std::uint64_t> words_;
  std::unique_ptr<unwinder::RuleCache> cache_;
};

}  // namespace callsift
