#include "profiler/agent/regions/region_names.hpp"

#include <cerrno>
#include <span>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/threads/thread_pool.hpp"

namespace callsift::agent {

using protocol::RegionTally;

// Tallies live in spare slots, so a program without regions pays no address space for them.
RegionTally* RegionNames::take_tally() {
  if (tallies_left_ == 0) {
    const bool may_borrow = shared_header()->regions.slots_lent++ < process.sampling.slot_count / 2;
    const int program_errno = errno;
    protocol::Slot* slot = may_borrow ? take_spare_slot() : nullptr;
    errno = program_errno;
    has_no_more_tallies_ = slot == nullptr;
    if (slot == nullptr) return nullptr;
    slot->holds_tallies = 1;
    next_tally_ = reinterpret_cast<RegionTally*>(slot->ring.data());
    tallies_left_ = std::tuple_size_v<protocol::RegionTallies>;
  }
  --tallies_left_;
  return next_tally_++;
}

KnownRegion* RegionNames::enter(std::uint64_t hash) {
  if (KnownRegion* known = find(hash); known != nullptr || is_full()) return known;
  regions_[used_] = {.hash = hash};
  place_of(hash) = static_cast<std::uint16_t>(++used_);
  return find(hash);
}

KnownRegion* RegionNames::add(std::string_view name, std::uint64_t hash) {
  const InsideAgent inside;
  const SignalsHeld held;
  KnownRegion* region = enter(hash);
  if (region == nullptr || region->tally != nullptr) return region;
  if (RegionTally* tally = region->tally = take_tally()) {
    std::copy_n(name.data(), std::min(name.size(), tally->name.size()), tally->name.data());
    tally->name_hash.store(hash, std::memory_order_release);
  }
  return region;
}

void RegionNames::add_private(std::uint64_t hash, RegionTally& tally) {
  enter(hash)->tally = &tally;
}

void RegionNames::close_all() {
  for (KnownRegion& region : std::span(regions_).first(used_)) {
    region.open = 0;
    region.wariness = kAfterLongPass;
  }
}

void RegionNames::forget_tallies() {
  for (KnownRegion& region : std::span(regions_).first(used_)) {
    region = {.hash = region.hash, .open = region.open};
  }
  tallies_left_ = 0;
  has_no_more_tallies_ = false;
}

}  // namespace callsift::agent
