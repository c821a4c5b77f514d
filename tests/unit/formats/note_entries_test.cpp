// A recording keeps its notes as data, and as sentences for readers that do not know a kind.
#include <gmock/gmock.h>

#include "formats/recording/note_entries.hpp"
#include "model/notes/make_note.hpp"
#include "tests/unit/formats/memory_recording.hpp"
#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

TEST(NoteEntries, ANoteIsReadBackAsItsData) {
  Profile profile = blank_profile();
  profile.notes = {make_note("few_cpus", 8, 1.5, make_note("by_cgroup")),
                   make_note("earlier_job", "a", "b\xff"), make_note("earlier_job", "a", "c")};
  EXPECT_EQ(read_bytes(MemoryRecording(profile).bytes()).notes, profile.notes);
}

TEST(NoteEntries, DataThatCannotBeWordedGivesWayToTheSentence) {
  Note nested = make_note("no_end");
  for (int level = 0; level < 100; ++level) nested = make_note("in_file", "f", nested);
  for (const std::string& data :
       {data_of(Note{"of_a_later_release"}), data_of(make_note("few_cpus")), data_of(nested),
        std::string("\x05"), std::string()}) {
    EXPECT_EQ(wording_of(read_note("As stored.", data)), "As stored.");
  }
}

}  // namespace
}  // namespace callsift
