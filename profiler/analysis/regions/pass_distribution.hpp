// The lengths of passes as a distribution, gathered from any number of processes and clocks.
#pragma once

#include <vector>

#include "model/regions.hpp"

namespace callsift {

struct HistogramRow {
  double from_ns = 0;
  double to_ns = 0;
  std::uint64_t count = 0;
};

/// No figure is below 0, and all are 0 without passes.
class PassDistribution {
 public:
  void add(const PassLengths& lengths, const RegionClock& clock);

  std::uint64_t count() const { return count_; }
  double least_ns() const;
  double most_ns() const;
  double total_ns() const;
  double mean_ns() const;

  /// A counter that advances in steps reads a length between two steps as either, the nearer more
  /// often. So each reading is spread over one step, and the result can lie between them.
  double quantile_ns(double share) const;

  /// About `rows` rows up to the 99th percentile, then one for the rest. They hold every pass.
  std::vector<HistogramRow> histogram(unsigned rows) const;

 private:
  struct Span {
    double middle_ns;
    double width_ns;
    std::uint64_t count;
  };

  std::vector<double> row_edges(unsigned rows) const;

  std::vector<Span> spans_;
  std::uint64_t count_ = 0;
  double least_ns_ = 0;
  double most_ns_ = 0;
  double total_ns_ = 0;
};

double nanoseconds_in(double cycles, const RegionClock& clock);

}  // namespace callsift
