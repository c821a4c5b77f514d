#include "profiler/analysis/regions/pass_distribution.hpp"

#include <algorithm>
#include <cmath>

namespace callsift {

double nanoseconds_in(double cycles, const RegionClock& clock) {
  return cycles * 1e9 / static_cast<double>(clock.cycles_per_second);
}

void PassDistribution::add(const PassLengths& lengths, const RegionClock& clock) {
  if (count_of(lengths) == 0) return;
  const auto in_ns = [&](auto cycles) {
    return nanoseconds_in(static_cast<double>(cycles), clock);
  };
  const double least = in_ns(lengths.least);
  const double most = in_ns(lengths.most);
  least_ns_ = count_ == 0 ? least : std::min(least_ns_, least);
  most_ns_ = count_ == 0 ? most : std::max(most_ns_, most);
  total_ns_ += in_ns(lengths.total);
  for (const LengthBin& bin : lengths.bins) {
    // The outermost bins are filled only as far as the least and the most.
    const double first = std::clamp(in_ns(bin.start), least, most);
    const double last = std::clamp(in_ns(bin.start) + in_ns(bin.width - 1), least, most);
    spans_.push_back(
        {(first + last) / 2, std::max(last - first + in_ns(1), in_ns(clock.step)), bin.count});
    count_ += bin.count;
  }
}

double PassDistribution::least_ns() const { return std::max(0.0, least_ns_); }
double PassDistribution::most_ns() const { return std::max(0.0, most_ns_); }
double PassDistribution::total_ns() const { return std::max(0.0, total_ns_); }

double PassDistribution::mean_ns() const {
  return count_ == 0 ? 0 : total_ns() / static_cast<double>(count_);
}

double PassDistribution::quantile_ns(double share) const {
  const double wanted = share * static_cast<double>(count_);
  double low = least_ns();
  double high = most_ns();
  for (int halving = 0; halving < 64 && high - low > 1e-4; ++halving) {
    const double middle = (low + high) / 2;
    double below = 0;
    for (const Span& span : spans_) {
      below += static_cast<double>(span.count) *
               std::clamp((middle - span.middle_ns) / span.width_ns + 0.5, 0.0, 1.0);
    }
    (below < wanted ? low : high) = middle;
  }
  return low;
}

std::vector<double> PassDistribution::row_edges(unsigned rows) const {
  constexpr double kWidestEvenRatio = 20;
  const double first = least_ns();
  const double last = quantile_ns(0.99);
  // Rows of whole spans: others would hold one or two by turns, and look like a comb.
  const auto grain_at = [&](double ns) {
    return *std::ranges::min_element(
        spans_, {}, [&](const Span& span) { return std::abs(span.middle_ns - ns); });
  };
  std::vector<double> edges{first};
  const double smallest = std::max(first, grain_at(first).width_ns);
  if (last > kWidestEvenRatio * smallest) {
    for (unsigned row = 1; row <= rows; ++row) {
      edges.push_back(smallest * std::pow(last / smallest, static_cast<double>(row) / rows));
    }
    return edges;
  }
  const Span grain = grain_at(last);
  const double width =
      grain.width_ns * std::max(1.0, std::ceil((last - first) / rows / grain.width_ns));
  const double top = grain.middle_ns + grain.width_ns / 2;
  for (unsigned above = rows + 2; above-- > 0;) {
    if (const double edge = top - above * width; edge > first) edges.push_back(edge);
  }
  return edges;
}

std::vector<HistogramRow> PassDistribution::histogram(unsigned rows) const {
  if (count_ == 0) return {};
  std::vector<HistogramRow> found;
  for (const double edge : row_edges(rows)) {
    if (!found.empty() && edge >= most_ns()) break;
    if (!found.empty()) found.back().to_ns = edge;
    found.push_back({edge, most_ns()});
  }
  for (const Span& span : spans_) {
    const auto after = std::ranges::upper_bound(found.begin() + 1, found.end(), span.middle_ns, {},
                                                &HistogramRow::from_ns);
    std::prev(after)->count += span.count;
  }
  while (found.size() > 1 && found.back().count == 0) found.pop_back();
  return found;
}

}  // namespace callsift
