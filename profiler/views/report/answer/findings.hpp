// Findings as sentences and as data, with the command that goes on from them.
#pragma once

#include "profiler/analysis/findings.hpp"
#include "profiler/views/report/cells.hpp"

namespace callsift {

inline constexpr std::string_view kMostlyWaited =
    "The program mostly waited, which CPU samples do not show. Record with --switches to see "
    "where.";

/// Without parameters, and not too long for a sentence.
std::string brief_name(const Cells& cells, FunctionId function);
std::string_view word_for_io(WaitKind kind);

/// "solve at solver.cpp:20 (from main), calling exp"; not yet printable.
std::string site_text(const Cells& cells, const OwnSite& site);
/// `function`, `file`, `line`, `caller`, `call` and `time`.
Json doing_json(const Cells& cells, const SiteCost& doing);

/// One printable paragraph; empty if there are none.
std::string findings_text(const Cells& cells, const Findings& findings);
/// Printable, and ready for a shell; empty if there is none.
std::string next_command(const Cells& cells, const Findings& findings);

/// Adds `findings` and `next`.
void add_json(const Cells& cells, const Findings& findings, Json& document);

}  // namespace callsift
