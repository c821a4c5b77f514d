// The kinds of note on languages' runtimes: what cannot be seen in them, and what can see it.
#pragma once

#include "model/notes/note.hpp"

namespace callsift {

inline constexpr NoteKind kRuntimeNotes[] = {
    {"unseen_language",
     "{0:.0f}% of the time is under {subject} code, whose functions callsift cannot see."},
    {"unseen_callers",
     "{0:.0f}% of the time is under {subject} code, whose callers callsift "
     "cannot see."},
    {"profile_ruby",
     "For those, install stackprof, wrap the work in `StackProf.run(mode: :cpu, out: 'ruby.dump') "
     "{{ ... }}`, and run `stackprof ruby.dump`."},
    {"profile_r",
     "For those, call `Rprof()` before the work, and `Rprof(NULL); summaryRprof()` after it."},
    {"profile_luajit", "For those, run `luajit -jp SCRIPT`, or call `require('jit.p').start()`."},
    {"profile_lua",
     "For those, have `debug.sethook(f, '', 1000)` call a function f that counts the values of "
     "`debug.traceback()`."},
    {"profile_perl",
     "For those, install Devel::NYTProf, and run `perl -d:NYTProf SCRIPT`, then `nytprofhtml`."},
    {"profile_php",
     "For those, install Xdebug, and run `php -d xdebug.mode=profile -d xdebug.output_dir=. "
     "SCRIPT`. `callsift report` reads the cachegrind.out file that it writes."},
    {"profile_tcl",
     "For those, install tcllib, and put `package require profiler; profiler::init` before the "
     "procedures and `puts [profiler::print]` after the work."},
    {"profile_haskell",
     "For those, build with `ghc -prof -fprof-auto -rtsopts`, and run the program with `+RTS -p`."},

    // Code made at run time.
    {"use_erlang_flag", "Run erl with +JPperf true, which also gives that code callers."},
    {"erlang_callers_unread",
     "From outside, a sample in the C code of '{subject}' has no Erlang callers. For those, start "
     "it under `callsift record`."},
    {"use_java_variable",
     "Set JAVA_TOOL_OPTIONS='-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit'."},
    {"use_newer_java",
     "This JVM cannot write them. Java 17 and later can, with -XX:+UnlockDiagnosticVMOptions "
     "-XX:+DumpPerfMapAtExit."},
    {"virtual_threads_cut",
     "Stacks of virtual threads in '{subject}' lack their outer frames, which the JVM keeps in its "
     "heap once a thread has waited. For those, run java with "
     "-XX:StartFlightRecording:filename=java.jfr, then `jfr print --events ExecutionSample "
     "java.jfr`."},
    {"jvm_unread",
     "Stacks of '{subject}' end in Java code, because the JVM's description of that code could not "
     "be read."},
};

}  // namespace callsift
