#include "profiler/views/report/cells.hpp"

#include <fmt/format.h>

#include <cmath>

#include "model/text/short_names.hpp"
#include "profiler/analysis/costs/sampling_error.hpp"

namespace callsift {
namespace {

Json error_json(const Cost& part, const Cost& whole) {
  const std::optional<double> error = share_error(part, whole);
  return error ? Json(std::round(*error * 1e6) / 1e6) : Json();
}

}  // namespace

Row Cells::cost(const Cost& cost) const {
  const std::optional<double> error = share_error(cost, whole);
  return {amount(cost.amount), share_text(cost.amount, whole.amount),
          error ? fmt::format("{:.1f}", 100 * *error) : ""};
}

std::string Cells::name(FunctionId function) const {
  if (function == kNone) return {};
  const std::string& full = profile.functions[function].name;
  return options.full_names ? full : short_name(full);
}

std::string Cells::place(FileId file, std::uint32_t line) const {
  if (file == kNone) return {};
  const std::string_view base = base_name(profile.files[file]);
  return line == 0 ? std::string(base) : fmt::format("{}:{}", base, line);
}

std::string Cells::source(FunctionId function) const {
  return place(profile.functions[function].file, profile.functions[function].line);
}

std::string Cells::module(FunctionId function) const {
  const ModuleId id = profile.functions[function].module;
  return id == kNone ? "" : std::string(base_name(profile.modules[id].path));
}

Json Cells::costs_json(const Cost& self, const Cost& total) const {
  return {{"self", self.amount},
          {"total", total.amount},
          {"self_samples", self.samples},
          {"total_samples", total.samples},
          {"self_error", error_json(self, whole)},
          {"total_error", error_json(total, whole)}};
}

Json Cells::frame_json(const SourceFrame& frame) const {
  return {{"name", profile.functions[frame.function].name},
          {"file", frame.file == kNone ? Json() : Json(profile.files[frame.file])},
          {"line", or_null(frame.line)}};
}

Json Cells::function_json(const FunctionCost& row) const {
  const Function& function = profile.functions[row.function];
  Json fields = {{"name", function.name}};
  fields.update(costs_json(row.self, row.total));
  fields.update(frame_json({row.function, function.file, function.line}));
  fields["module"] =
      function.module == kNone ? Json() : Json(profile.modules[function.module].path);
  return fields;
}

}  // namespace callsift
