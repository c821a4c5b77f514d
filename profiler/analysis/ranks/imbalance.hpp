// How unevenly a job's ranks share its work. A rank that is early spins inside MPI or OpenMP and
// looks as busy as the others, so that time is set apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/costs.hpp"
#include "model/profile.hpp"

namespace callsift {

struct RankCosts {
  std::string name;
  std::uint64_t work = 0;
  std::uint64_t mpi = 0;      // anywhere below a call into MPI
  std::uint64_t openmp = 0;   // in OpenMP's runtime itself, and not in the regions that it runs
  std::uint64_t unknown = 0;  // had no stack, and so may be any of the three
};

/// One cost over all ranks, those that have none of it included.
struct Spread {
  std::uint64_t least = 0;
  std::uint64_t mean = 0;
  std::uint64_t most = 0;
  std::size_t most_at = 0;  // index of a rank

  std::uint64_t excess() const { return most - mean; }  // what a perfect balance would save
};

struct FunctionSpread {
  FunctionId function = kNone;
  Spread self;
  Spread total;
};

struct SpinSite {
  FunctionId function = kNone;  // the program's own; kNone in a thread of the runtime's
  FunctionId call = kNone;      // by which it entered the runtime
  bool is_mpi = false;
  Spread cost;
};

struct Imbalance {
  std::vector<RankCosts> ranks;           // by name, numbers in order
  std::vector<FunctionSpread> functions;  // work only; the greatest excess first
  std::vector<SpinSite> spinning;         // the greatest mean first
};

bool is_merged(const Profile& profile);

/// A rank is one of the recordings that were merged; in a profile that is not merged, a process
/// other than those that launched the job.
Imbalance imbalance_of(const Profile& profile, const Metric& metric, bool by_total = false);

}  // namespace callsift
