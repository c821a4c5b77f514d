// What the user asked of a view.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "model/metric.hpp"

namespace callsift {

inline constexpr std::size_t kAllRows = std::numeric_limits<std::size_t>::max();

enum class OutputForm : std::uint8_t { text, json, markdown, csv };

struct ViewOptions {
  Metric metric = cpu_time();
  OutputForm form = OutputForm::text;
  std::size_t limit = kAllRows;
  bool full_names = false;
  bool by_total = false;
  bool focused = false;    // on part of each thread's stacks
  double least_share = 0;  // of a row in a tree
  std::string function;
  bool is_whole = true;  // nothing of the run has been selected
  bool verbose = false;
  std::string file;  // for the commands that a view suggests
};

template <typename Row>
std::span<const Row> first_rows(const std::vector<Row>& rows, std::size_t limit) {
  return std::span(rows).first(std::min(rows.size(), limit));
}

}  // namespace callsift
