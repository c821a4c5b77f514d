#include "profiler/agent/regions/passes.hpp"

#include "profiler/agent/regions/region_thread.hpp"

namespace callsift::agent {
namespace {

using protocol::PassLengths;
using protocol::RegionPath;
using protocol::RegionTally;

constexpr auto kRelaxed = std::memory_order_relaxed;

// About 0.1 ms. A signal changes a longer pass by little, and few long ones go without.
constexpr std::int64_t kLongPass = std::int64_t{1} << 18;

void keep_order() { std::atomic_signal_fence(std::memory_order_seq_cst); }

bool is_recording() { return (*process.shared)->mode.load(kRelaxed) == protocol::Mode::sampling; }

[[gnu::cold]] KnownRegion* meet_region(RegionThread& thread, std::string_view name,
                                       std::uint64_t hash) {
  KnownRegion* region = thread.names.find(hash);
  if (!thread.names.has_no_more_tallies() && (region != nullptr || !thread.names.is_full())) {
    const ExcludedWork excluded(thread);
    region = thread.names.add(name, hash);
  }
  if (region == nullptr || region->tally == nullptr) {
    (*process.shared)->regions.ran_out_of_tallies.store(1, kRelaxed);
  }
  return region;
}

[[gnu::always_inline]] inline KnownRegion* region_named(RegionThread& thread,
                                                        std::string_view name) {
  const std::uint64_t hash = hash_of(name);
  KnownRegion*& guess = thread.names.guess_for(name.data());
  KnownRegion* region = guess;
  if (region == nullptr || region->hash != hash) [[unlikely]]
    guess = region = thread.names.find(hash);
  return region != nullptr && region->tally != nullptr ? region : meet_region(thread, name, hash);
}

[[gnu::noinline]] RegionPath find_path(RegionPath outer, std::uint64_t name_hash) {
  constexpr unsigned kMostProbes = 64;
  protocol::RegionHeader& shared = (*process.shared)->regions;
  const std::uint64_t key = protocol::path_key(outer, name_hash);
  const std::uint64_t home = key * 0x9e3779b97f4a7c15 >> 40;
  for (unsigned probe = 0; probe < kMostProbes; ++probe) {
    const std::size_t index = (home + probe) % shared.paths.size();
    std::uint64_t found = shared.paths[index].load(kRelaxed);
    if (found == 0 && shared.paths[index].compare_exchange_strong(found, key)) found = key;
    if (found == key) return static_cast<RegionPath>(index + 1);
  }
  shared.ran_out_of_paths.store(1, kRelaxed);
  return outer;
}

RegionPath path_into(RegionPath outer, KnownRegion& region) {
  if (region.path == 0 || region.outer_path != outer) [[unlikely]] {
    region.outer_path = outer;
    region.path = find_path(outer, region.hash);
  }
  return region.path;
}

[[gnu::cold]] void prepare_for_pass(RegionThread& thread, KnownRegion& region) {
  const ExcludedWork excluded(thread);
  thread.disturbances.prepare(excluded.start(), region.wariness);
}

[[gnu::cold]] void ask_about_pass(RegionThread& thread, KnownRegion& region) {
  const ExcludedWork excluded(thread);
  thread.disturbances.ask(region.wariness);
}

// Takes the row's page faults now, where they are kept out of the outer passes.
[[gnu::cold]] void open_row(RegionThread& thread, PassLengths& lengths, unsigned row,
                            std::int64_t cycles) {
  const ExcludedWork excluded(thread);
  if (lengths.rows_used == 0) lengths.least = lengths.most = cycles;
  add_in_one_step(lengths.buckets[row * PassLengths::kRowSize], 0);
  add_in_one_step(lengths.buckets[(row + 1) * PassLengths::kRowSize - 1], 0);
  lengths.rows_used |= std::uint64_t{1} << row;
}

[[gnu::always_inline]] inline void count(RegionThread& thread, PassLengths& lengths,
                                         std::int64_t cycles) {
  const unsigned bucket = PassLengths::bucket_of(cycles);
  const unsigned row = bucket / PassLengths::kRowSize;
  if ((lengths.rows_used.load(kRelaxed) >> row & 1) == 0) open_row(thread, lengths, row, cycles);
  if (cycles < lengths.least.load(kRelaxed)) lengths.least.store(cycles, kRelaxed);
  if (cycles > lengths.most.load(kRelaxed)) lengths.most.store(cycles, kRelaxed);
  add_in_one_step(lengths.total, cycles);
  add_in_one_step(lengths.buckets[bucket], 1);
}

[[gnu::cold]] void count_disturbed(RegionThread& thread, RegionTally& tally, Disturbance cause,
                                   std::int64_t cycles) {
  const bool stays = cause == Disturbance::signal && cycles >= kLongPass;
  count(thread, stays ? tally.undisturbed : tally.set_apart, cycles);
  if (cause == Disturbance::switched) add_in_one_step(tally.switched, 1);
  if (cause == Disturbance::migrated) add_in_one_step(tally.migrated, 1);
}

// Gives up the passes inside the latest one of this name: `longjmp` or a `return` left them. False
// if there is no such pass.
[[gnu::cold]] bool unwind_to(RegionThread& thread, std::string_view name) {
  KnownRegion* region = region_named(thread, name);
  if (region == nullptr) return false;
  if (region->open == 0) {
    if (region->tally != nullptr && is_recording()) add_in_one_step(region->tally->unmatched, 1);
    return false;
  }
  while (thread.depth > 0 && thread.passes[thread.depth - 1].region != region) {
    if (KnownRegion* left = thread.passes[--thread.depth].region) --left->open;
  }
  return thread.depth > 0;
}

}  // namespace

std::uint64_t* begin_pass(const char* name, std::size_t size) {
  RegionThread* const found = region_thread();
  KnownRegion* const region = found != nullptr ? region_named(*found, {name, size}) : nullptr;
  if (region == nullptr) return &this_thread.start_of_uncounted_pass;
  RegionThread& thread = *found;
  RegionTally* const tally = is_recording() ? region->tally : nullptr;
  if (tally != nullptr) {
    if (--thread.cost.passes_until_due < 0) measure_clock_cost(thread);
    tally->clock_cost.store(thread.cost.inside.cycles, kRelaxed);
    add_in_one_step(tally->begun, 1);
  }
  if (thread.depth >= thread.passes.size()) drop_stale_passes(thread);

  OpenPass& pass = thread.passes[thread.depth++];
  keep_order();
  pass.region = region;
  pass.tally = tally;
  pass.outer_path = thread.slot->region_path.load(kRelaxed);
  // Recursion makes no new path, which keeps their number down.
  const bool is_outermost = region->open++ == 0;
  keep_order();
  if (is_outermost) {
    thread.slot->region_path.store(path_into(pass.outer_path, *region), kRelaxed);
  }
  if (thread.disturbances.needs_preparing(region->wariness)) prepare_for_pass(thread, *region);
  pass.epoch = thread.disturbances.epoch();
  pass.excluded = thread.excluded;
  return &pass.start;
}

void end_pass(const char* name, std::size_t size, std::uint64_t counter) {
  RegionThread* const found = region_thread();
  if (found == nullptr) return;
  RegionThread& thread = *found;
  const std::uint64_t excluded = thread.excluded;
  const KnownRegion* latest = thread.depth > 0 ? thread.passes[thread.depth - 1].region : nullptr;
  if ((latest == nullptr || latest->hash != hash_of({name, size})) &&
      !unwind_to(thread, {name, size})) {
    return;
  }
  // Field by field: a wider load would stall on the program's store of the start.
  const volatile OpenPass& open = thread.passes[thread.depth - 1];
  const OpenPass pass{open.start,  open.excluded, open.epoch,
                      open.region, open.tally,    open.outer_path};
  keep_order();
  --thread.depth;
  --pass.region->open;
  thread.slot->region_path.store(pass.outer_path, kRelaxed);
  if (pass.tally == nullptr) return;

  const auto cycles =
      std::clamp(static_cast<std::int64_t>(counter - pass.start - (excluded - pass.excluded) -
                                           thread.cost.inside.cycles),
                 PassLengths::kShortest, PassLengths::kLongest);
  thread.excluded += thread.cost.whole.cycles;
  const std::int64_t shortest = pass.tally->undisturbed.least.load(kRelaxed);
  if (thread.disturbances.needs_asking(pass.start, counter, cycles, shortest,
                                       pass.region->wariness)) {
    ask_about_pass(thread, *pass.region);
  }
  const Disturbance cause = thread.disturbances.since(pass.epoch);
  if (cause == Disturbance::none) [[likely]] {
    count(thread, pass.tally->undisturbed, cycles);
  } else {
    count_disturbed(thread, *pass.tally, cause, cycles);
  }
}

}  // namespace callsift::agent
