// The kinds of note on a finished run: its conditions, its samples and its binaries.
#pragma once

#include "model/notes/note.hpp"

namespace callsift {

inline constexpr NoteKind kRunNotes[] = {
    {"disturbed", "Timings may be off: {clauses}.", NoteTopic::conditions},
    {"busy", "the machine was busy (other processes took {0:.0f}% of the CPUs)", NoteTopic::clause},
    {"stolen_time", "{0:.0f}% of the CPU time was stolen by the hypervisor", NoteTopic::clause},
    {"cpu_limited", "the cgroup's CPU limit throttled it for {0:.2f} s", NoteTopic::clause},
    {"variable_counter", "the time-stamp counter is not invariant", NoteTopic::clause},
    {"emulated",
     "The program ran under an emulator ({subject}), so its timings say nothing about real "
     "hardware.",
     NoteTopic::conditions},
    {"callsift_emulated",
     "callsift itself runs under an emulator ({subject}), so timings say nothing about real "
     "hardware.",
     NoteTopic::conditions},

    // Repeated runs.
    {"slowed_by_counters",
     "The program switches so often that the counters slow it. To time it without them, leave out "
     "--counters, and keep a run to warm up."},
    {"left_processes",
     "The program left processes running when it ended. What they did after that is not timed, and "
     "may have slowed the next run. Make it wait for them."},
    {"orphans_time",
     "Processes that the program did not wait for took up to {0:.3f} s of CPU time in a run. User "
     "and system time leave that out."},
    {"overrun",
     "It stopped {subject}, after {0:.1f} s, which is {1:.0f} times as long as any run before."},
    {"long_run",
     "Run {0:.0f} of the --{subject} command took {1:.0f} times as long as is usual for it."},

    // Samples.
    {"few_samples",
     "Too few samples ({0:.0f}): a share may be off by {1:.0f} points. Run for {2:.3g} s of CPU "
     "time{clauses}.",
     NoteTopic::verdict},
    {"or_raise_rate", ", or raise -F", NoteTopic::clause},
    {"lost_samples",
     "Samples for {0:.0f}% of the CPU time were lost, as the recorder fell behind. Lower -F, or "
     "leave the recorder a CPU.",
     NoteTopic::verdict},
    {"unsampled_time",
     "{0:.0f}% of the CPU time was never sampled, and shows as [unsampled]. Such time goes into "
     "starting and ending processes, programs that cannot be entered, threads that block every "
     "signal, and work that always falls between the kernel's ticks.",
     NoteTopic::verdict},
    {"truncated_stacks",
     "{0:.0f}% of the stacks are truncated, so the totals of outer functions are too low.",
     NoteTopic::verdict},

    // How a module, which is the subject, was built.
    {"unoptimised_code",
     "{0:.0f}% of the time is in code built without optimisation, in {subject}.",
     NoteTopic::verdict},
    {"unoptimised_program", "{subject} was built without optimisation.", NoteTopic::verdict},
    {"build_optimised", "Build with -O2 -g to measure what you would ship."},
    {"bad_unwind_rules",
     "{0:.0f}% of the stacks end in {subject}, whose unwind rules are wrong there, or are missing "
     "and cannot be worked out from its instructions."},
    {"build_unwind_tables",
     "Give its assembly true .cfi directives, and build the rest with -g or "
     "-fasynchronous-unwind-tables."},
    {"self_costs_right", "Self costs are still right."},
    {"cancellation_stub",
     "{0:.0f}% of the time is in system calls such as read and write, which this glibc makes "
     "through one stub. Record with stacks to tell them apart."},

    // Its names, and how to get them.
    {"unusable_binary",
     "'{subject}' {detail}, so its code has no names. Use --debug-dir to point at a copy."},
    {"debug_info_unread", "Debug information for {subject} went unread: {detail}."},
    {"no_symbols", "{0:.0f}% of the time is in code of {subject} that has no symbols."},
    {"no_debug_info", "{subject} has no source lines or inlined frames. Build it with -g."},
    {"more_unnamed", "{0:.0f} more modules lack names or source lines."},
    {"kernel_names_hidden",
     "The kernel's frames have no names, because /proc/kallsyms gave no addresses. It gives them "
     "to root unless kernel.kptr_restrict is 2, and to others if that is 0 and "
     "kernel.perf_event_paranoid is at most 1."},
    {"build_with_symbols", "Build it with -g and do not strip it, or use --debug-dir."},
    {"install_libc_dbg", "Install libc6-dbg{clauses}."},
    {"install_dbgsym",
     "Install the package that `find-dbgsym-packages {subject}` (of debian-goodies) "
     "names{clauses}."},
    {"install_debuginfo",
     "Install the debuginfo of the package that `rpm -qf {subject}` names{clauses}."},
    {"get_debug_file",
     "Get its debug file, if its makers publish one, and give --debug-dir{clauses}."},
    {"or_debuginfod", ", or use --debuginfod", NoteTopic::clause},

    // A function's listing.
    {"source_missing",
     "The source '{subject}' is missing: {detail}. If it lies elsewhere, give --source-map "
     "FROM=TO."},
    {"source_newer",
     "'{subject}' was changed after the profiled program was built, so costs may stand at the "
     "wrong lines."},
    {"source_shorter", "'{subject}' has changed: it has no line {0:.0f}."},
    {"no_lines", "No source lines are known; --asm works without them."},
    {"no_lines_imported", "This file gives no source lines for the function."},
    {"no_lines_for_label", "It stands for no code, so it has no source lines."},
    {"no_addresses",
     "The file gives no addresses for it. Valgrind writes them with --dump-instr=yes."},
    {"code_in_no_file", "No instructions are known: its code lies in no file."},
    {"kernel_code",
     "It is the kernel's, of which a recording holds only names: no source lines and no "
     "instructions. `callsift report --function` shows its callers and callees."},
    {"no_instructions",
     "No instructions can be shown, because '{subject}' {detail}. Put the profiled build back "
     "there."},
    {"generated_code_gone",
     "Some of its code was made at run time, and gone before it was copied."},
    {"undelimited_code",
     "Some of its cost lies in code that neither a symbol nor unwind data delimits, which cannot "
     "be decoded."},
};

}  // namespace callsift
