#include "profiler/runs/statistics/run_figures.hpp"

#include <array>

namespace callsift {
namespace {

struct UsageField {
  std::string_view key;
  std::string_view title;
  FigureUnit unit;
  double RunUsage::*member;
};

constexpr std::array<UsageField, 8> kUsageFields = {{
    {"wall_s", "Wall time", FigureUnit::seconds, &RunUsage::wall_s},
    {"user_s", "User time", FigureUnit::seconds, &RunUsage::user_s},
    {"system_s", "System time", FigureUnit::seconds, &RunUsage::system_s},
    {"peak_memory_bytes", "Peak memory", FigureUnit::bytes, &RunUsage::peak_memory_bytes},
    {"minor_faults", "Minor faults", FigureUnit::count, &RunUsage::minor_faults},
    {"major_faults", "Major faults", FigureUnit::count, &RunUsage::major_faults},
    {"voluntary_switches", "Vol. switches", FigureUnit::count, &RunUsage::voluntary_switches},
    {"involuntary_switches", "Invol. switches", FigureUnit::count, &RunUsage::involuntary_switches},
}};

template <typename ReadingOf>
RunFigure from_readings(RunFigure figure, const std::vector<RunUsage>& runs,
                        const ReadingOf& reading_of) {
  for (const RunUsage& run : runs) {
    const CounterReading& reading = std::invoke(reading_of, run);
    if (!reading.remark.empty()) figure.remark = reading.remark;
    if (!reading.value) {
      figure.values.clear();
      return figure;
    }
    figure.values.push_back(*reading.value);
  }
  figure.distribution = distribution_of(figure.values);
  return figure;
}

}  // namespace

std::vector<RunFigure> run_figures(const std::vector<RunUsage>& runs,
                                   const std::vector<std::string_view>& counters) {
  std::vector<RunFigure> figures;
  for (const UsageField& field : kUsageFields) {
    const std::vector<double> values = each(runs, field.member);
    figures.push_back({field.key, field.title, field.unit, false, values, distribution_of(values)});
  }
  figures.push_back(from_readings({"migrations", "Migrations"}, runs, &RunUsage::migrations));
  for (std::size_t i = 0; i < counters.size(); ++i) {
    figures.push_back(from_readings({counters[i], counters[i], FigureUnit::count, true}, runs,
                                    [i](const RunUsage& run) { return run.counters.at(i); }));
  }
  return figures;
}

}  // namespace callsift
