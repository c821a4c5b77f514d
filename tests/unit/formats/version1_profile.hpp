// What tests/golden/version1.callsift holds. It uses every field of that version, and like the
// file it never changes.
#pragma once

#include "model/profile.hpp"

namespace callsift {

inline Profile version1_profile() {
  using enum LocationKind;
  using enum State;
  Profile profile;
  profile.run = {.command = {"./solver", "--grid", "big one"},
                 .started_unix_ns = 1'700'000'000'000'000'000,
                 .duration_ns = 2'000'000'000,
                 .frequency_hz = 250,
                 .stacks = true,
                 .switches = true,
                 .exit_status = 3,
                 .finished = true,
                 .cost = {900'000, 400'000, 12'000'000}};
  profile.notes = {note_from_sentence("libm.so.6 has no symbols.")};
  profile.modules = {{"/opt/example/solver", "00ff17", 81'920, 1'600'000'000'000'000'000},
                     {"/opt/example/libc.so.6", "", 2'000'000, -5},
                     {"[vdso]", "abcd", 0, 0, {std::byte{0x7F}, std::byte{0}, std::byte{0xFF}}}};
  profile.processes = {{100, 99, "solver", {"./solver", "--grid", "big one"}},
                       {102, 100, "sh", {"sh", ""}}};
  profile.mappings = {{0, 0, 0x5555'0000'0000, 0x5555'0000'1000, 0x5555'0000'9000, 1000},
                      {1, 2, 0xFFFF'FFFF'FF60'0000, 0x7000, 0x8000, 2000}};
  profile.threads = {{0, 100, "solver", 0, 2'000'000'000, 1'200'000'000, 50'000'000, 40, 7},
                     {0, 101, "größe", 500'000'000, 1'500'000'000, 304'000'000, 0, 1200, 1},
                     {1, 102, "sh", 1'900'000'000, 1'901'000'000, 600'000, 100'000, 1, 0}};
  profile.files = {"/opt/example/solver.cpp", "/opt/example/vector.hpp", "/opt/example/steps.inc"};
  profile.functions = {{"main", 0, 0, 40},
                       {"refine(Grid&, int)", 0, 0, 20},
                       {"dot(double const*, double const*)", 0, 1, 7},
                       {"pthread_mutex_lock", 1},
                       {"[truncated]"},
                       {"[unsampled]"}};
  profile.locations = {{return_address, 0, 0x1105, "", {{0, 0, 44}}},
                       {return_address, 0, 0x1230, "", {{1, 0, 25}}},
                       {instruction, 0, 0x1250, "", {{1, 0, 28}, {2, 1, 9}}},
                       {instruction, 0, 0x1270, "", {{1, 2, 3}}},
                       {instruction, 1, 0x8'C000, "", {{3}}},
                       {label, kNone, 0, "[truncated]", {{4}}},
                       {label, kNone, 0, "[unsampled]", {{5}}}};
  profile.stacks = {{kNone, 0}, {0, 2}, {0, 1},     {2, 1}, {3, 2},
                    {2, 3},     {2, 4}, {kNone, 5}, {7, 3}, {kNone, 6}};
  profile.wait_objects = {{0, WaitKind::mutex, 0x5555'0000'8040, 0, 0x8040, "grid_lock"}};
  profile.samples = {{400'000'000, 700'000'000, 0, 1, kNone, 175},
                     {900'000'000, 500'000'000, 0, 4, kNone, 125},
                     {800'000'000, 300'000'000, 1, 5, kNone, 75, running, StackEnd::root, true},
                     {810'000'000, 4'000'000, 1, 8, kNone, 1, running, StackEnd::no_unwind_data},
                     {1'400'000'000, 696'000'000, 1, 6, 0, 20, blocked},
                     {1'400'000'000, 1200, 1, 6, 0, 12, voluntary_switches},
                     {1'450'000'000, 50'000'000, 0, 1, kNone, 2, runnable},
                     {1'450'000'000, 7, 0, 1, kNone, 2, involuntary_switches},
                     {1'500'000'000, 690'000'000, 0, 2, 0, 9, waking},
                     {1'500'000'000, 1'000'000, 0, 2, 0, 1, holding},
                     {1'901'000'000, 600'000, 2, 9, kNone, 0, running, StackEnd::not_walked}};
  return profile;
}

/// The same, as version1_links.callsift holds it.
inline Profile version1_profile_with_links() {
  Profile profile = version1_profile();
  profile.run.machine = {"node7", "A processor", "6.1.0", 96};
  profile.run.links = true;
  profile.wait_objects.push_back(
      {.process = 0, .kind = WaitKind::syncing, .name = "/a file", .is_shared = true});
  profile.samples.front().cause = Cause::timer;
  profile.history = {true, {{900, 100, 800, 50, 0, 1, 3, LinkKind::lock}}, {{1, 5, 700, true}}};
  profile.event_loops = {{1, {{10, 20}, {700, 1}}}};
  profile.traffic = {{static_cast<WaitObjectId>(profile.wait_objects.size() - 1), 3, 4096, 77}};
  return profile;
}

}  // namespace callsift
