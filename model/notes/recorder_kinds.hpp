// The kinds of note that the recorder writes while a program runs.
#pragma once

#include "model/notes/note.hpp"

namespace callsift {

inline constexpr NoteKind kRecorderNotes[] = {
    // The session.
    {"stopped_early", "Recording stopped early, as {clauses}.", NoteTopic::cut_short},
    {"size_limit", "the file neared --max-size", NoteTopic::clause},
    {"write_failed", "'{subject}' could not be written: {detail}", NoteTopic::clause},
    {"never_started",
     "Nothing was recorded: the program ended before --delay did, or before `callsift control PID "
     "start`."},
    {"no_process_selected", "Nothing was recorded: no process had a name that --only matches."},
    // The figure of these two is the signal's number.
    {"program_killed", "The program was killed by {detail}."},
    {"child_killed", "The child '{subject}' was killed by {detail}."},
    {"notes_left_out", "{0} more notes were left out."},
    {"many_processes", "This holds for {0} processes: {subject}{clauses}."},
    {"and_more", " and {0} more", NoteTopic::clause},

    // The system and its clocks.
    {"tick_only", "Sampled at the kernel's tick, {0} Hz, and not at {1} Hz: {detail}."},
    {"no_spare_timers",
     "CPU time was not sampled, as there were no timers to spare. Raise the limit on pending "
     "signals (ulimit -i)."},
    {"no_cpu_timers",
     "CPU time was not sampled: this system has no timers on a thread's CPU clock. Run the program "
     "on Linux itself, outside the sandbox."},
    {"harmful_cpu_timers",
     "CPU time was not sampled: this system's CPU timers can make sleeps fail with EINTR, as "
     "gVisor's do, and that would harm the program. Run it on Linux itself, outside the sandbox."},
    {"kernel_time_unsampled",
     "Time in the kernel shows as [unsampled]: on this kernel a sample there would cut the system "
     "call short. From Linux 5.9 it does not."},
    {"foreign_proc",
     "/proc is that of another PID namespace, so no process could be looked at: time waiting for a "
     "CPU, and waits outside the C library's usual calls, are unknown. Mount this namespace's own, "
     "as `unshare --mount-proc` does."},
    {"no_schedstat",
     "This system {clauses}has no /proc/PID/schedstat. So waiting for a CPU counts as blocked, and "
     "only waits in the C library's usual calls have stacks."},
    {"no_switches", "counts no context switches, and ", NoteTopic::clause},
    {"may_spin_in_step",
     "Thread '{subject}' never slept, watched the clock, and stayed in one place or shared its "
     "CPU. If it works to fixed deadlines and so keeps time with the kernel's tick, which alone "
     "sampled it, parts of it were missed. Its errors are widened."},
    {"kernel_time_in_step",
     "Work in thread '{subject}'{clauses} keeps time with the kernel's tick, and only ticks say "
     "where time in the kernel goes. That is {0:.0f}% of the CPU time: it may be in other calls "
     "than those shown, and its errors are widened."},
    {"work_in_step",
     "Work in thread '{subject}'{clauses} keeps time with the kernel's tick, which alone sampled "
     "it, and always at the same few moments. That is {0:.0f}% of the CPU time: its shares may be "
     "far off, and their errors are widened."},
    {"and_other_threads", " and others", NoteTopic::clause},
    {"perf_clock_withheld",
     "A perf clock would mend that. Threads go without one under a debugger or a seccomp filter, "
     "beyond the limit on locked memory (ulimit -l), or, unless -F is above the tick, if they "
     "switch or end very often, or the program blocks its own SIGVTALRM."},
    {"perf_clock_refused", "A perf clock would mend that, but {detail}."},

    // Processes that the agent did not enter, or that outlived the recording.
    {"not_admitted", "'{subject}' was not profiled: {detail}."},
    {"not_profiled", "was not profiled", NoteTopic::clause},
    {"not_profilable", "cannot be profiled", NoteTopic::clause},
    {"static_program",
     "'{subject}' {clauses}: it is statically linked, so no library can be preloaded into "
     "it."},
    {"link_dynamically", "Link it dynamically (for Go, with cgo)."},
    {"set_id_program",
     "'{subject}' {clauses}: it is set-user-ID or set-group-ID, so the loader ignores "
     "LD_PRELOAD. Profile a copy without that bit, or run callsift as its owner."},
    {"other_architecture",
     "'{subject}' {clauses}: it is a 32-bit program, or one for another processor."},
    {"build_for_x86_64", "Build it for x86-64."},
    {"musl_program", "'{subject}' {clauses}: it uses musl."},
    {"build_against_glibc", "Build it against glibc 2.17 or later."},
    {"old_glibc",
     "'{subject}' {clauses}: it runs on a glibc that is too old. Run it on glibc 2.17 or "
     "later."},
    {"no_libc", "'{subject}' {clauses}: it does not use the C library."},
    {"link_with_libc", "Link it with libc (for Go, with cgo)."},
    {"agent_out_of_reach",
     "'{subject}' {clauses}: it cannot read libcallsift.so, being under another user or "
     "another root folder. Install callsift where it can."},
    {"agent_never_reported",
     "'{subject}' {clauses}: libcallsift.so never reported from inside it. It may have "
     "ended while it was loading, have file capabilities, be denied local sockets, or be in a "
     "sandbox that hides the network, /tmp, /dev/shm and /var/tmp. Run callsift where it runs, "
     "with the rights that it has."},
    {"child_out_of_reach",
     "A child of '{subject}' could not reach the recorder, and was not profiled. It needs two free "
     "descriptors, local sockets, and either callsift's network namespace or a view of /tmp, "
     "/dev/shm or /var/tmp."},
    {"children_unheard",
     "At least {clauses} not profiled, having never reported. That happens to those that start "
     "after callsift has long been stopped or starved, that end while they are loading, or whose "
     "sandbox hides the network, /tmp, /dev/shm and /var/tmp."},
    {"one_process", "1 process was", NoteTopic::clause},
    {"processes", "{0} processes were", NoteTopic::clause},
    {"children_left_running",
     "The program left children running, unharmed and no longer sampled: {subject}{clauses}."},
    {"use_wait_children", "`callsift record --wait-children` follows them to their end."},

    // Inside a process.
    {"no_libunwind",
     "'{subject}' has no stacks, since it could not use '{detail}'. That must be libunwind 1.6 or "
     "later: install it, or callsift, again."},
    {"too_many_threads",
     "Some threads of '{subject}' were not sampled: it had more than {0} at once, or no memory "
     "left."},
    {"threads_without_timer",
     "Some threads of '{subject}' were not sampled, as there were no timers to spare. Raise the "
     "limit on pending signals (ulimit -i)."},
    {"threads_without_perf_clock",
     "Some threads of '{subject}' were sampled only at the kernel's tick. A faster clock needs two "
     "free descriptors for a moment, two pages of locked memory (raise ulimit -l), and no seccomp "
     "filter against perf_event_open."},
    {"too_many_modules",
     "'{subject}' loaded more than {0} libraries. Code in later ones has no name."},
    {"confined",
     "'{subject}' installed a seccomp filter, or syscall user dispatch, that would have killed it "
     "for our system calls, so it and its later children were not sampled from then on. Turn its "
     "sandbox off."},
    {"waits_in_io_uring",
     "A thread of '{subject}' waits in io_uring, where a sample would end the wait. From then on, "
     "its time in the kernel has no stack, and shows as [unsampled]."},
    {"thinned",
     "Sampling took over a twentieth of a thread's time in '{subject}', so it was thinned out. The "
     "samples that were kept weigh more."},
    {"ring_overwritten",
     "'{subject}' overwrote the memory that it shares with us, so later samples of a thread are "
     "missing."},
    {"many_wait_objects",
     "'{subject}' waited on more than {0} objects. Later ones share address 0."},
    {"process_unreadable",
     "Waits of '{subject}' outside the C library's usual calls have no stacks: the system does not "
     "let us look at the process ({detail}). That needs the same user, a dumpable process, and "
     "kernel.yama.ptrace_scope at 1 or less."},
    {"paused_itself",
     "'{subject}' paused its own sampling. What it did meanwhile is left out, except from each "
     "thread's totals."},
    {"too_many_regions",
     "Some regions of '{subject}' were not counted: a thread used more than {0} names, or there "
     "was no memory left. Use fewer names."},
    {"too_many_region_paths",
     "'{subject}' nested its regions in too many ways, so --region misses some samples of inner "
     "ones."},
    {"regions_in_unknown_thread",
     "Some regions of '{subject}' were not counted: they ran in a thread that pthread_create did "
     "not start, or after prctl(PR_SET_TSC) had forbidden their clock."},

    // From outside.
    {"kernel_time_unplaced",
     "Time in system calls and page faults shows as [in the kernel], without the calls that made "
     "it: from outside, only root, CAP_PERFMON or kernel.perf_event_paranoid at 1 or less lets a "
     "clock fire there."},
    {"rate_lowered", "Sampled at {0} Hz, and not at {1} Hz: {clauses}."},
    {"little_locked_memory", "too little memory could be locked for more (raise ulimit -l)",
     NoteTopic::clause},
    {"kernel_limits_rate", "kernel.perf_event_max_sample_rate allows no more", NoteTopic::clause},
    {"threads_without_clock",
     "The {0} least busy of the {1} threads of '{subject}' were not sampled, nor any that they "
     "started: {detail}. Their own CPU time shows as [unsampled]."},
    {"raise_open_files",
     "Each takes {0} descriptors, out of half the hard limit: raise ulimit -Hn."},
    {"threads_too_brief",
     "{0} threads of '{subject}' lived for about 100 us or less, which is too brief for a clock "
     "from "
     "outside. They are not listed, and their time shows as [unsampled]."},
    {"waits_unseen",
     "Waits of '{subject}' have their totals, but no stacks and no locks: {detail}."},
    {"deep_stacks_unread",
     "Stacks of '{subject}' that are deeper than a sample's copy lack their outer frames: "
     "{detail}."},
    {"deep_stacks_changed",
     "{0:.0f}% of the stacks are deeper than a sample's copy, and their outer frames changed too "
     "quickly to be read afterwards. The agent has no such limit: start the program with `callsift "
     "record`, linked dynamically against glibc."},
    {"clocks_taken_away",
     "'{subject}' was not profiled: the kernel takes the clocks from a program that is "
     "set-user-ID, has file capabilities or cannot be read. Profile a plain copy."},
    {"no_registers_from_outside",
     "Programs that were sampled from outside have no registers, so `report --sharing` says "
     "nothing "
     "of them."},
    {"earlier_children",
     "'{subject}' already had children, which were not sampled. --with-children includes them."},
    {"child_refused", "The child '{subject}' was not sampled: {detail}"},
    {"no_stand_in", "Programs that cannot be entered could not be sampled from outside: {detail}."},
    {"not_from_outside", "Nor could it be sampled from outside: {detail}."},

    // Code made at run time.
    {"perf_map_refused", "'{subject}' {clauses}, so it was not used."},
    {"not_plain_file", "is not a plain file", NoteTopic::clause},
    {"foreign_file", "belongs to another user", NoteTopic::clause},
    {"world_writable_file", "can be written by any user (is the umask 0?)", NoteTopic::clause},
    {"huge_file", "is larger than 1 GiB", NoteTopic::clause},
    {"unreadable_file", "cannot be read ({detail})", NoteTopic::clause},
    {"earlier_file", "was there before the process began", NoteTopic::clause},
    {"stale_file", "was left by an earlier process", NoteTopic::clause},
    {"record_with_new_pid", "Record again: the next run has another PID."},
    {"remove_perf_map", "Remove it, and record again."},
    {"perf_map_bad_line",
     "Line {0} of '{subject}'{clauses} was left out: a whole line is START SIZE NAME, with "
     "hexadecimal numbers, and a line break."},
    {"like_more_lines", ", like {0} more,", NoteTopic::clause},
    {"generated_code_unnamed", "Code that '{subject}' made at run time has no names."},
    {"let_write_perf_map", "It needs to be able to write {subject} anew."},
    {"seek_perf_map_option", "See whether it has an option to write {subject}."},
    {"use_node_flag", "Run node with --perf-basic-prof."},
    {"use_java_flags", "Run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit."},
    {"use_jcmd",
     "The JVM writes the names only as it exits in good order. To have them sooner, run `jcmd PID "
     "Compiler.perfmap` before the recording ends."},
    {"java_stacks_cut",
     "Stacks of '{subject}' end in compiled Java code. Run java with -XX:+PreserveFramePointer."},
};

}  // namespace callsift
