// Finds the rules for a file's code that its loaded tables leave out, from wherever they are. All
// addresses are the file's own, so what has been found serves every process and every source.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "profiler/recorder/rules/code_file.hpp"
#include "profiler/recorder/rules/go_rules.hpp"
#include "profiler/recorder/rules/unindexed_rules.hpp"
#include "profiler/recorder/rules/x86_64/rules_from_code.hpp"
#include "symbolizer/options.hpp"

namespace callsift {

class FileRules {
 public:
  /// All three must outlive it.
  FileRules(const Module& module, const Descriptor& descriptor, const symbolizer::Options& options)
      : module_(module), descriptor_(descriptor), options_(options), code_(module, descriptor) {}

  CodeFile& code() { return code_; }
  /// Null if the file has no Go code, or nothing has needed rules from it yet.
  GoRules* go() { return go_ ? &*go_ : nullptr; }

  /// The span holds the frame's lookup address, and its rule is `missing` if there is none to be
  /// had. Nothing if there is no time to look just now.
  std::optional<unwinder::RuleSpan> find(unwinder::Frame frame);
  unwinder::CodeRange function_of(unwinder::Frame frame);
  /// For an `elaborate` rule, with the stack in `process`.
  bool step(unwinder::Target& process, unwinder::Frame frame, unwinder::Registers& registers,
            unwinder::Stop& stop);

 private:
  class View;
  /// What is taken from the file and its debug file at first need. It keeps no mapping of them,
  /// which would fault if they were cut short.
  struct Tables {
    Tables(const symbolizer::ModuleFiles& files, CodeFile& code);

    UnindexedRules unindexed;
    inference::RulesFromCode from_code;
  };

  Tables& tables();
  std::optional<unwinder::RuleSpan> work_out(unwinder::Frame frame);

  const Module& module_;
  const Descriptor& descriptor_;
  const symbolizer::Options& options_;
  CodeFile code_;
  std::optional<Tables> tables_;
  std::optional<GoRules> go_;
  std::map<std::uint64_t, unwinder::RuleSpan> spans_;  // by their ends; they do not overlap
};

}  // namespace callsift
