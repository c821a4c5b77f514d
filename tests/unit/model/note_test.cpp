// A note is data, and has one wording.
#include <gmock/gmock.h>

#include <csignal>
#include <set>

#include "model/notes/make_note.hpp"

namespace callsift {
namespace {

TEST(Note, FiguresClausesAndSequelsFindTheirPlaces) {
  Note note =
      make_note("few_cpus", 8, 1.5, note_if(true, "by_cgroup"), note_if(false, "by_cgroup"));
  EXPECT_THAT(note.figures, testing::ElementsAre(8, 1.5));
  note.more.push_back(make_note("in_rank", "{0}"));
  EXPECT_EQ(wording_of(note),
            "There are more threads (8) than CPUs (1.5, by the cgroup's limit), so they must take "
            "turns. (In {0}.)");
}

TEST(Note, EveryKindHasAWordOfItsOwnAndCanBeWorded) {
  std::set<std::string_view> words;
  for (const std::span<const NoteKind> table : kNoteKinds) {
    for (const NoteKind& kind : table) {
      EXPECT_TRUE(words.insert(kind.word).second) << kind.word;
      EXPECT_NO_THROW(
          wording_of(Note{std::string(kind.word), "s", {1, 2, 3, 4}, {"a", "b", "c", "d"}}))
          << kind.word;
    }
  }
}

// A callgrind export holds only the sentence, and `diff` must still know what it says.
TEST(Note, TheKindsThatAreActedOnAreKnownByTheirSentences) {
  for (const char* kind :
       {"no_end", "damaged", "stopped_early", "text_cut_short", "program_killed", "child_killed",
        "tick_only", "thinned", "disturbed", "emulated", "callsift_emulated", "launcher",
        "few_samples", "lost_samples", "unsampled_time", "truncated_stacks", "unoptimised_code"}) {
    const std::string sentence = wording_of(Note{kind, "s", {1, 2, 3}, {"a", "b"}});
    EXPECT_EQ(note_from_sentence(sentence).kind, kind) << sentence;
    EXPECT_EQ(wording_of(note_from_sentence(sentence)), sentence);
  }
  EXPECT_THAT(note_from_sentence("The child 'a' was killed by SIGBUS (Bus error).").figures,
              testing::ElementsAre(SIGBUS));
  EXPECT_EQ(note_from_sentence("Anything {else}.").kind, "other");
}

TEST(Note, NotesAreAlikeWhateverTheirFiguresButNotTheirSubjects) {
  EXPECT_EQ(likeness_of(make_note("in_ranks", "a", 1)),
            likeness_of(make_note("in_ranks", "a", 25)));
  EXPECT_EQ(likeness_of(make_note("in_ranks", "a", 1)),
            likeness_of(note_from_sentence("(In a and 7 more.)")));
  EXPECT_NE(likeness_of(make_note("in_ranks", "a", 1)), likeness_of(make_note("in_ranks", "b", 1)));
}

}  // namespace
}  // namespace callsift
