#include <fnmatch.h>

#include <csignal>

#include "model/notes/make_note.hpp"
#include "model/signals.hpp"

namespace callsift {
namespace {

struct ReleasedWords {
  const char* pattern;
  KnownKind kind;
};

// The words that released versions wrote, so they stay whatever becomes of the kinds' wording.
constexpr ReleasedWords kReleasedWords[] = {
    {"The recording has no end*", "no_end"},
    {"Only the first part of the recording was read*", "damaged"},
    {"Recording stopped early*", "stopped_early"},
    {"*it may be cut short*", "text_cut_short"},
    {"The program was killed by *", "program_killed"},
    {"The child*was killed by*", "child_killed"},
    {"Sampled at the kernel's tick*", "tick_only"},
    {"*thinned out*", "thinned"},
    {"Timings may be off:*", "disturbed"},
    {"callsift itself runs under an emulator*", "callsift_emulated"},
    {"*under an emulator*", "emulated"},
    {"*was recorded from outside*", "launcher"},
    {"Too few samples*", "few_samples"},
    {"*the recorder fell behind*", "lost_samples"},
    {"*was never sampled*", "unsampled_time"},
    {"*stacks are truncated*", "truncated_stacks"},
    {"*built without optimisation*", "unoptimised_code"}};

}  // namespace

Note note_from_sentence(std::string sentence) {
  const auto* known = std::ranges::find_if(kReleasedWords, [&](const auto& row) {
    return ::fnmatch(row.pattern, sentence.c_str(), 0) == 0;
  });
  Note note{std::string(known != std::end(kReleasedWords) ? known->kind.word : "other")};
  const bool has_signal = is_of(note, "program_killed") || is_of(note, "child_killed");
  for (int signal = 1; has_signal && signal < NSIG && note.figures.empty(); ++signal) {
    if (sentence.find("killed by " + signal_name(signal) + ' ') == sentence.npos) continue;
    note.figures.push_back(signal);
  }
  note.sentence = std::move(sentence);
  return note;
}

}  // namespace callsift
