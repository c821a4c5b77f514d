// The view of imbalance: each rank's work, each function's spread, and the spinning.
#include <fmt/format.h>

#include <algorithm>

#include "model/notes/make_note.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

Columns spread_columns() {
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
  TextTable table{joined(spread_columns(), Columns{{"Most in", ColumnKind::detail},
                                                   {"Function", ColumnKind::name},
                                                   {"Source", ColumnKind::detail}})};
  for (const FunctionSpread& row : imbalance.functions) {
    const Spread& spread = cells.options.by_total ? row.total : row.self;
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

void print_text(const Cells& cells, const Imbalance& imbalance, std::ostream& out) {
  const ViewOptions& options = cells.options;
  out << cells.title() << " by rank:\n";
  print_rows(rank_table(cells, imbalance.ranks), options, out);
  if (!cells.profile.run.stacks) print_notes({make_note("ranks_without_stacks")}, out);
  out << fmt::format("\nWork by function ({}), over {}:\n", options.by_total ? "total" : "self",
                     counted(imbalance.ranks.size(), "rank"));
  print_rows(work_table(cells, imbalance), options, out);
  if (imbalance.spinning.empty()) return;
  out << "\nNot work, but spinning or communicating in MPI and OpenMP:\n";
  print_rows(spin_table(cells, imbalance), options, out);
}

void add_json(const Cells& cells, const Imbalance& imbalance, Json& document) {
  const auto spread_json = [&](const Spread& spread) {
    return Json{
        {"min", spread.least},
        {"mean", spread.mean},
        {"max", spread.most},
        {"max_rank", spread.most == 0 ? Json() : Json(imbalance.ranks[spread.most_at].name)}};
  };
  const auto name_json = [&](FunctionId id) {
    return id == kNone ? Json() : Json(cells.profile.functions[id].name);
  };
  Json ranks = Json::array(), functions = Json::array(), spinning = Json::array();
  for (const RankCosts& rank : imbalance.ranks) {
    ranks.push_back({{"name", rank.name},
                     {"work", rank.work},
                     {"mpi", rank.mpi},
                     {"openmp", rank.openmp},
                     {"unknown", rank.unknown}});
  }
  for (const FunctionSpread& row : first_rows(imbalance.functions, cells.options.limit)) {
    functions.push_back({{"name", name_json(row.function)},
                         {"self", spread_json(row.self)},
                         {"total", spread_json(row.total)}});
  }
  for (const SpinSite& site : first_rows(imbalance.spinning, cells.options.limit)) {
    spinning.push_back({{"runtime", site.is_mpi ? "mpi" : "openmp"},
                        {"call", name_json(site.call)},
                        {"function", name_json(site.function)},
                        {"cost", spread_json(site.cost)}});
  }
  document.update({{"ranks", ranks}, {"imbalance", functions}, {"spinning", spinning}});
}

}  // namespace callsift
