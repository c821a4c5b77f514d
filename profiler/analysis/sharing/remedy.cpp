#include "profiler/analysis/sharing/remedy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/system_files.hpp"

namespace callsift {
namespace {

// HotSpot follows each store of a reference with the store of one byte to its card table.
bool looks_like_card_table(const Profile& profile, const SharedLine& line) {
  const bool is_jvm = std::ranges::any_of(profile.mappings, [&](const Mapping& mapping) {
    return mapping.process == line.process &&
           profile.modules[mapping.module].path.ends_with("/libjvm.so");
  });
  return is_jvm && std::ranges::all_of(line.uses, [&](const LineUse& use) {
           const ModuleId module = profile.locations[use.location].module;
           return use.size == 1 && use.writes && use.variable.empty() &&
                  (module == kNone || profile.modules[module].path == kJitPath);
         });
}

bool is_in_lock_function(const Profile& profile, const LineUse& use) {
  const SourceFrame& outermost = profile.locations[use.location].frames.front();
  const std::string& name = profile.functions[outermost.function].name;
  return std::ranges::any_of(std::array{"pthread_mutex_", "pthread_spin_", "pthread_rwlock_"},
                             [&](const char* part) { return name.find(part) != name.npos; });
}

std::string remedy_for_true_sharing(const Profile& profile, const SharedLine& line) {
  if (is_in_lock_function(profile, line.uses.front())) {
    return "The threads take the same lock. Take it less often, or split it; `callsift record "
           "--switches` shows who waits for it.";
  }
  return "Padding cannot help, since the threads use the same bytes. Give each thread a copy of "
         "its "
         "own and combine the copies at the end, or write less often.";
}

std::string remedy_for_false_sharing(const SharedLine& line) {
  const LineUse& writer = *std::ranges::max_element(line.uses, {}, &LineUse::writes);
  const auto other = std::ranges::find_if(line.uses, [&](const LineUse& use) {
    return use.thread != writer.thread && use.offset != writer.offset;
  });
  if (other == line.uses.end() || writer.variable.empty() || other->variable.empty()) {
    return "Give each thread's data a cache line of its own: declare its type alignas(64), and "
           "allocate it with new or aligned_alloc(64, size).";
  }
  const std::string first = writer.variable + writer.member;
  const std::string second = other->variable + other->member;
  const std::string common(first.begin(), std::ranges::mismatch(first, second).in1);
  const std::size_t mark = common.find_last_of("[]+");
  if (writer.variable == other->variable && mark != common.npos && common[mark] == '[') {
    return fmt::format(
        "Give each element of {} a cache line of its own, with an element type that is "
        "alignas(64). Or work in a local variable, and store it once.",
        common.substr(0, mark));
  }
  return fmt::format("Put {} and {} on different cache lines: declare each alignas(64).",
                     std::min(first, second), std::max(first, second));
}

}  // namespace

SourceFrame source_of(const Profile& profile, const LineUse& use) {
  const std::vector<SourceFrame>& frames = profile.locations[use.location].frames;
  const auto own = std::find_if(frames.rbegin(), frames.rend(), [&](const SourceFrame& frame) {
    return frame.file == kNone || !is_system_source(profile.files[frame.file]);
  });
  return own != frames.rend() ? *own : frames.front();
}

std::string remedy_for(const Profile& profile, const SharedLine& line) {
  if (looks_like_card_table(profile, line)) {
    return "This looks like the garbage collector's card table, where the JVM marks a byte at "
           "every "
           "store of a reference. Run with -XX:+UseCondCardMark, which skips bytes that are marked "
           "already.";
  }
  return line.is_false ? remedy_for_false_sharing(line) : remedy_for_true_sharing(profile, line);
}

}  // namespace callsift
