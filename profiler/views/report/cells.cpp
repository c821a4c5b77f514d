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

std::string Cells::thread(ThreadId thread) const {
  return fmt::format("{} ({})", profile.threads[thread].name, profile.threads[thread].tid);
}

void Cells::print_line(const std::string& text, std::ostream& out) const {
  const std::size_t columns = terminal_of(out).columns.value_or(SIZE_MAX);
  out << shorten(printable(text), options.full_names ? SIZE_MAX : columns, Keep::start) << '\n';
}

void Cells::print_stack(const std::string& amount, const ProgramFrames& stack,
                        std::ostream& out) const {
  for (const SourceFrame& frame : stack.frames) {
    const bool is_first = &frame == &stack.frames.front();
    std::string text = is_first ? fmt::format("{:>12}  ", amount) : fmt::format("{:16}from ", "");
    text += name(frame.function);
    if (frame.file != kNone) text += "  " + place(frame.file, frame.line);
    if (is_first && stack.call != kNone) text += ", calling " + name(stack.call);
    if (stack.deeper && &frame == &stack.frames.back()) text += " ...";
    print_line(text, out);
  }
}

Json Cells::thread_json(ThreadId thread) const {
  const Thread& entry = profile.threads[thread];
  return {
      {"thread", entry.name}, {"tid", entry.tid}, {"pid", profile.processes[entry.process].pid}};
}

Json Cells::stack_json(const ProgramFrames& stack) const {
  Json frames = Json::array();
  for (const SourceFrame& frame : stack.frames) frames.push_back(frame_json(frame));
  return {{"function", frames.front()["name"]},
          {"call", stack.call == kNone ? Json() : Json(profile.functions[stack.call].name)},
          {"stack", std::move(frames)}};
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
