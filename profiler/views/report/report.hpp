// The ways to show one profile, which must be named.
#pragma once

#include <functional>
#include <ostream>

#include "profiler/binaries/listing.hpp"
#include "profiler/views/output/view_options.hpp"

namespace callsift {

/// What a view needs of a profile.
enum class Needs : std::uint8_t { calls, stacks, threads, waits, turns, io, registers, regions };

struct ReportView {
  std::string word;
  Needs needs;
  /// Runs the view's analysis, and prints the result in the form that the options ask for.
  std::function<void(const Profile&, const ViewOptions&, std::ostream&)> show;
  std::string help;   // of its own flag; without one, its word is a value of --by
  std::string value;  // what the help calls that flag's value, if it takes one
};

/// The usual one first.
const std::vector<ReportView>& report_views();

/// Throws, naming the way out, if the profile lacks what the view needs.
void require_view(const Profile& profile, const ReportView& view);

void show(const Profile& profile, const Listings& found, const ViewOptions& options,
          std::ostream& out);

/// The findings, a table, and the commands to go on with: its own, and then `more_commands`. Unless
/// it is verbose, that is one screen. Fits the terminal if `out` is std::cout or std::cerr.
void print_summary(Profile profile, const ViewOptions& options,
                   std::vector<std::string> more_commands, std::ostream& out);

}  // namespace callsift
