// What `callsift scale` found, and its three forms: text, JSON and a web page.
#pragma once

#include <iosfwd>

#include "profiler/analysis/scaling/scaling.hpp"
#include "profiler/runs/series.hpp"

namespace callsift {

struct ScaleResult {
  SeriesPlan plan;
  std::vector<std::string> command;  // with {threads} still in it
  Scaling scaling;
  std::string verdict;
  std::vector<std::string> next_commands;  // ready for a shell
  std::vector<std::string> notes;
};

void print_text(const ScaleResult& result, std::ostream& out);
void print_json(const ScaleResult& result, std::ostream& out);
void print_html(const ScaleResult& result, std::ostream& out);

}  // namespace callsift
