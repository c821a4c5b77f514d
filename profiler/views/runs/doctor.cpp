// The view of `callsift doctor`.
#include <fmt/format.h>

#include "profiler/views/runs/series.hpp"

namespace callsift {

void show(const std::vector<Check>& checks, OutputForm form, std::ostream& out) {
  constexpr std::array kHealths = {"ok", "limited", "failed"};
  Json document = start_document();
  for (const auto& [topic, health, finding] : checks) {
    const char* status = kHealths.at(static_cast<std::size_t>(health));
    if (form == OutputForm::json) {
      document["checks"].push_back({{"topic", topic}, {"status", status}, {"finding", finding}});
    } else {
      print_paragraph(printable(finding), out, fmt::format("{:9}{:12}", status, topic));
    }
  }
  if (form == OutputForm::json) print_document(document, out);
}

}  // namespace callsift
