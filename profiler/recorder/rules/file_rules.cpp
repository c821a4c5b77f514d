#include "profiler/recorder/rules/file_rules.hpp"

#include <algorithm>

#include "symbolizer/go/table_search.hpp"
#include "unwinder/x86_64/decoder.hpp"

namespace callsift {

using unwinder::Frame;
using unwinder::Rule;
using unwinder::RuleSpan;

/// The file as a process that has nothing else, and no bias.
class FileRules::View final : public unwinder::Target {
 public:
  explicit View(FileRules& rules, Target* process = nullptr)
      : module(rules.code_.place(0).code),
        code_(rules.code_),
        unindexed_(rules.tables().unindexed),
        process_(process) {
    module.unindexed_rules = unindexed_.index();
  }

  bool read(std::uint64_t address, std::uint64_t& word) override {
    // libunwind follows a rule's pointer to its personality routine, and has no use for the value.
    return code_.read(address, word) || unindexed_.read(address, word) ||
           (process_ != nullptr && process_->read(address, word)) ||
           code_.read(address, word, true);
  }
  const unwinder::CodeModule* module_at(std::uint64_t address) override {
    return module.contains(address) ? &module : nullptr;
  }

  unwinder::CodeModule module;

 private:
  CodeFile& code_;
  const UnindexedRules& unindexed_;
  Target* process_;
};

FileRules::Tables::Tables(const symbolizer::ModuleFiles& files, CodeFile& code)
    : unindexed(files),
      from_code([&code](std::uint64_t at, std::uint64_t& word) { return code.read(at, word); },
                {code.place(0).code.begin, code.place(0).code.end},
                inference::find_landmarks(files)) {}

FileRules::Tables& FileRules::tables() {
  if (tables_) return *tables_;
  const symbolizer::Binary binary{module_.path,        module_.build_id, module_.file_size,
                                  module_.modified_ns, module_.image,    descriptor_.get()};
  const symbolizer::ModuleFiles files = symbolizer::find_module_files(binary, options_);
  if (auto go = files.binary ? find_go_tables(*files.binary) : std::nullopt) {
    go_.emplace(std::move(*go), code_);
  }
  return tables_.emplace(files, code_);
}

std::optional<RuleSpan> FileRules::work_out(Frame frame) {
  View view(*this);
  if (auto span = go_ ? go_->find(frame.lookup_address()) : std::nullopt) return span;
  const RuleSpan written = written_rule(view, view.module, frame);
  if (written.rule.kind != Rule::Kind::missing) return written;
  return tables().from_code.find_in_time(frame);
}

std::optional<RuleSpan> FileRules::find(Frame frame) {
  const std::uint64_t address = frame.lookup_address();
  const auto next = spans_.upper_bound(address);
  if (next != spans_.end() && next->second.begin <= address) return next->second;
  std::optional<RuleSpan> span = work_out(frame);
  if (!span) return std::nullopt;
  if (address - span->begin >= span->end - span->begin) span = {address, address + 1, span->rule};
  if (next != spans_.end()) span->end = std::min(span->end, next->second.begin);
  if (next != spans_.begin()) span->begin = std::max(span->begin, std::prev(next)->first);
  return spans_[span->end] = *span;
}

unwinder::CodeRange FileRules::function_of(Frame frame) {
  View view(*this);
  const auto in_go = go_ ? go_->function_at(frame.lookup_address()) : unwinder::CodeRange{};
  if (in_go.end != 0) return in_go;
  return function_range(view, view.module, frame);
}

bool FileRules::step(unwinder::Target& process, Frame frame, unwinder::Registers& registers,
                     unwinder::Stop& stop) {
  View view(*this, &process);
  return step_through_libunwind(view, view.module, frame, registers, stop);
}

}  // namespace callsift
