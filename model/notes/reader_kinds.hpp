// The kinds of note that come of reading, selecting, merging and comparing profiles.
#pragma once

#include "model/notes/note.hpp"

namespace callsift {

inline constexpr NoteKind kReaderNotes[] = {
    {"no_end",
     "The recording has no end: it is still growing, its recorder was killed, or it is damaged. "
     "Its total may be far too low, and its shares off: CPU time that no sample caught, which can "
     "be most of a short process's, is added only at the end.",
     NoteTopic::cut_short},
    {"damaged", "Only the first part of the recording was read, because {detail}.",
     NoteTopic::cut_short},
    {"text_cut_short", "The file {clauses}: it may be cut short.", NoteTopic::cut_short},
    {"lines_missing", "states a total of {detail}, but its lines add up to {detail2}",
     NoteTopic::clause},
    {"total_missing", "lacks the total that its writer ends with", NoteTopic::clause},
    {"two_counts",
     "Every line ends in two numbers, and the first was taken for part of a name. If this is a "
     "comparison, give its two sides to `callsift diff`."},
    {"launcher",
     "'{subject}' was recorded from outside, so any ranks that it started on other hosts are "
     "missing. Record each rank, as in `srun callsift record -o run -- PROGRAM`, and merge the "
     "files.",
     NoteTopic::verdict},
    {"openmp_callers_unknown",
     "{0:.0f}% of the CPU time is in OpenMP workers whose callers are not known. It counts for the "
     "function that wrote the region, but is missing from that function's callers. They are all "
     "known if `callsift record` starts the program, and that links its OpenMP runtime dynamically "
     "and has no OMPT tool."},

    // Selecting and exporting.
    {"selected", "Costs and shares cover only what {subject} selects."},
    {"timeless",
     "{0:.1f} ms that the kernel counted and no sample placed belong to no range of time, and are "
     "left out."},
    {"nothing_focused", "--focus '{subject}' matches no function."},
    {"near_names", "Did you mean '{subject}'?"},
    {"nothing_hidden", "--hide matches no function."},
    {"nothing_collapsed", "--collapse '{subject}' matches no module. There are: {detail}."},
    {"self_costs_only",
     "A callgrind file holds calls and no stacks, so each function has only its self cost here."},
    {"page_of_self_costs", "Callgrind files hold no stacks, so this page has self costs only."},
    {"ranks_without_stacks", "Without stacks, MPI's and OpenMP's system calls count as work."},

    // Merging.
    {"registers_dropped", "Merging dropped the registers. Run `report --sharing` on each input."},
    {"other_figures", "Other recordings say so too, with other figures."},
    {"in_rank", "(In {subject}.)"},
    {"in_ranks", "(In {subject} and {0} more.)"},
    {"earlier_job",
     "By their hosts' clocks, {subject} had ended before {detail} began. If these are meant to be "
     "the ranks of one job, files of an earlier job are among them."},

    // Comparing.
    {"in_file", "{subject}:"},
    {"in_files", "{subject}, and {0} more alike:"},
    {"cpu_speed_differed",
     "The CPU itself was up to {0:.2f} times slower in one run than in another, as when it shares "
     "its core. Costs are as measured, and changes are at equal speed; --as-measured leaves that "
     "out."},
    {"recorded_apart",
     "One side was recorded after the other, so the machine may have changed in between. Record "
     "them in turns, as `callsift compare` does."},
    {"period_assumed",
     "Each unit is taken for one sample. If a sample weighs more, give --period."},
    {"stacks_differ", "Only some runs were recorded with stacks, so totals are not comparable."},
    {"nothing_selected",
     "The selection leaves no samples in the runs after. Check its names against `report`."},
    {"wall_grew_alone",
     "Wall time grew in these runs ({detail}), and {subject} does not account for it ({detail2}). "
     "The program waited longer, used fewer CPUs, or met a busier machine."},
    {"see_wall", "--metric wall shows where."},
    {"record_wall", "Record with --switches, and compare with --metric wall to see where."},
    {"interrupted", "It was interrupted, and this is the verdict so far."},
    {"time_up", "The time was up, and this is the verdict so far."},
    {"time_too_short", "The time was up. Give it more with --max-time."},
    {"no_page", "No page was written{clauses}."},
    {"earlier_page", ": '{subject}' is an earlier one", NoteTopic::clause},
    {"few_runs", "Too few runs ({0}) for a 95% interval. Use --runs {1} or more."},
    {"threads_unchanged",
     "The thread count did not change: the program had {detail} at every count. Check that "
     "{{threads}} is in the right place."},
    {"few_cpus",
     "There are more threads ({0}) than CPUs ({1:.3g}{clauses}), so they must take turns."},
    {"by_cgroup", ", by the cgroup's limit", NoteTopic::clause},

    // Whether runs can be compared.
    {"run_cut_short",
     "{subject} is cut short or unfinished, so some of its run is missing. Record it again, and "
     "let the recorder end."},
    {"run_crashed", "The program in {subject} crashed: it {detail}."},
    {"child_crashed", "A child crashed in {subject}."},
    {"mend_crash", "Mend that, and record it again."},
    {"children_failed",
     "Of the program's children, {0} failed or were killed in {subject}, and {1} in {detail}."},
    {"did_less_work", "It also did less work: run it alone to see what fails."},
    {"endings_differ",
     "The program in {subject} {detail}, but in {detail2} it {detail3}. They may not have done the "
     "same work: find out why, and record again."},
    {"every_run_failed", "In every run, the program {detail}."},
    {"circumstances_differ",
     "{subject}, which alone can change the costs: {detail} has {detail2}, and {detail3} has "
     "{detail4}."},
    {"same_recording",
     "{subject} and {detail} are the same recording. Name each run once, and check that `record` "
     "wrote a new file."},
    {"no_samples",
     "{subject} has no samples. Record a longer run, or with --switches if the program only "
     "waits."},
    {"partial_run",
     "{subject} holds only a part of its run, so work outside that part is not compared."},
};

}  // namespace callsift
