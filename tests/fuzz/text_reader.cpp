// A libFuzzer target for the reader that READER names: any text either is refused, or reads as a
// profile whose costs add up and that the exports take.
#include <cstdlib>
#include <sstream>

#include "formats/callgrind/reader.hpp"
#include "formats/callgrind/writer.hpp"
#include "formats/folded/reader.hpp"
#include "formats/folded/writer.hpp"
#include "profiler/analysis/costs/function_costs.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace callsift;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  is_callgrind(text);
  Profile profile;
  try {
    profile = READER(text, "input");
  } catch (const std::runtime_error&) {
    return 0;
  }
  const Metric metric = metrics_of(profile).front();
  const FunctionCosts costs = function_costs(profile, metric);
  std::uint64_t sum = 0;
  for (const FunctionCost& row : costs.functions) {
    if (row.self.amount > row.total.amount || row.total.amount > costs.whole.amount) std::abort();
    sum += row.self.amount;
  }
  if (sum != costs.whole.amount) std::abort();
  std::ostringstream out;
  write_callgrind(profile, out);
  write_folded(profile, {metric}, out);
  return 0;
}
