#include "profiler/views/report/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ostream>

#include "model/text/quantities.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/output/terminal.hpp"
#include "profiler/views/report/cells.hpp"

namespace callsift {
namespace {

std::vector<Column> spread_columns() {
  return {{"Least", ColumnKind::aside}, {"Mean"}, {"Most"}, {"Imbalance"}};
}

Row spread_cells(const Cells& cells, const Spread& spread) {
  const double imbalance =
      static_cast<double>(spread.excess()) / std::max(static_cast<double>(spread.mean), 1.0);
  return {cells.amount(spread.least), cells.amount(spread.mean), cells.amount(spread.most),
          fmt::format("{:.0f}%", 100 * imbalance)};
}

TextTable rank_table(const Cells& cells, std::vector<RankCosts> ranks) {
  const auto if_any = [&](std::uint64_t RankCosts::*cost, const RankCosts& rank) {
    return std::ranges::any_of(ranks, std::identity(), cost) ? cells.amount(rank.*cost) : "";
  };
  // With more ranks than rows, the busiest are the ones to see.
  if (ranks.size() > cells.options.limit) {
    std::ranges::stable_sort(ranks, std::greater(), &RankCosts::work);
  }
  TextTable table{
      {{"Work"}, {"%"}, {"In MPI"}, {"In OpenMP"}, {"Unknown"}, {"Rank", ColumnKind::name}}};
  for (const RankCosts& rank : ranks) {
    table.rows.push_back({cells.amount(rank.work),
                          share_text(rank.work, rank.work + rank.mpi + rank.openmp + rank.unknown),
                          if_any(&RankCosts::mpi, rank), if_any(&RankCosts::openmp, rank),
                          if_any(&RankCosts::unknown, rank), rank.name});
  }
  return table;
}

TextTable work_table(const Cells& cells, const Imbalance& imbalance) {
  TextTable table{joined(spread_columns(), std::vector<Column>{{"Most in", ColumnKind::detail},
                                                               {"Function", ColumnKind::name},
                                                               {"Source", ColumnKind::detail}})};
  for (const FunctionSpread& row : imbalance.functions) {
    const Spread& spread = cells.options.sort_by_total ? row.total : row.self;
    if (spread.most == 0) continue;
    table.rows.push_back(joined(spread_cells(cells, spread),
                                Row{imbalance.ranks[spread.most_at].name, cells.name(row.function),
                                    cells.source(row.function)}));
  }
  return table;
}

TextTable spin_table(const Cells& cells, const Imbalance& imbalance) {
  TextTable table{{{"Least", ColumnKind::aside},
                   {"Mean"},
                   {"Most"},
                   {"Call", ColumnKind::name},
                   {"From", ColumnKind::name}}};
  for (const SpinSite& site : imbalance.spinning) {
    table.rows.push_back(
        {cells.amount(site.cost.least), cells.amount(site.cost.mean), cells.amount(site.cost.most),
         cells.name(site.call),
         site.function == kNone ? "[runtime's thread]" : cells.name(site.function)});
  }
  return table;
}

}  // namespace

Imbalance sorted_imbalance(const Profile& profile, const ReportOptions& options) {
  const Progress progress("Adding up");
  Imbalance imbalance = imbalance_of(profile, options.metric);
  if (options.sort_by_total) {
    std::ranges::stable_sort(imbalance.functions, std::greater(),
                             [](const FunctionSpread& row) { return row.total.excess(); });
  }
  return imbalance;
}

void print_ranks(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const Imbalance imbalance = sorted_imbalance(profile, options);
  const Cells cells{profile, options};
  out << names_of(options.metric).title << " by rank:\n";
  print_rows(rank_table(cells, imbalance.ranks), options, out);
  if (!profile.run.stacks) {
    print_paragraph("Note: Without stacks, MPI's and OpenMP's system calls count as work.", out);
  }
  out << fmt::format("\nWork by function ({}), over {}:\n",
                     options.sort_by_total ? "total" : "self",
                     counted(imbalance.ranks.size(), "rank"));
  print_rows(work_table(cells, imbalance), options, out);
  if (imbalance.spinning.empty()) return;
  out << "\nNot work, but spinning or communicating in MPI and OpenMP:\n";
  print_rows(spin_table(cells, imbalance), options, out);
}

}  // namespace callsift
