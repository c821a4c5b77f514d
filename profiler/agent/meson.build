# The agent links nothing but libc, and is always optimised: its wrappers rely on tail calls.
agent_options = ['cpp_eh=none', 'cpp_rtti=false', 'optimization=2', 'b_sanitize=none',
                 'b_coverage=false', 'b_lto=false']
libdir_to_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('libdir'),
  get_option('prefix') / get_option('bindir'), check: true).stdout().strip()
agent_arguments = [
  '-fno-threadsafe-statics', '-fasynchronous-unwind-tables', '-fvisibility-inlines-hidden',
  # These come after CXXFLAGS, which win over the options above.
  '-O2', '-fno-exceptions', '-fno-lto', '-fno-stack-protector',
  '-include', 'profiler/agent/unhardened.hpp',
  '-DCALLSIFT_LIBDIR_TO_BINDIR="@0@"'.format(libdir_to_bindir)]
agent_settings = {
  'include_directories': root,
  'dependencies': libunwind_headers,
  'cpp_args': agent_arguments,
  'gnu_symbol_visibility': 'hidden',
  'override_options': agent_options,
}

# All that the signal handler runs. A test lists what this library needs from outside.
handler = static_library('handler',
  'signal/cpu_sampler.cpp', 'signal/handler.cpp', 'signal/handler_lock.cpp',
  'signal/perf_clock.cpp', 'signal/program_memory.cpp', 'signal/program_signals.cpp',
  'signal/ring_writer.cpp', 'signal/stack_capture.cpp', 'signal/stack_copy.cpp', 'signal/state.cpp',
  'signal/tick_reading.cpp',
  'signal/modules/in_process_target.cpp', 'signal/modules/loader_search.cpp',
  'signal/modules/module_log.cpp', 'signal/modules/module_table.cpp',
  'signal/modules/own_runtime.cpp', 'signal/modules/steady_pages.cpp',
  'signal/openmp/team_callers.cpp',
  'signal/python/interpreter_memory.cpp', 'signal/python/interpreters.cpp',
  'signal/python/python_stack.cpp',
  'signal/x86_64/call_on_stack.cpp', 'signal/x86_64/handler_entry.cpp',
  'signal/x86_64/handler_stubs.cpp', 'signal/x86_64/interrupted_call.cpp',
  'signal/x86_64/memory_primitives.cpp', 'signal/x86_64/processor_modes.cpp',
  'signal/x86_64/register_capture.cpp', 'signal/x86_64/returned_call.cpp',
  cpython_signal_safe_sources,
  unwinder_signal_safe_sources,
  kwargs: agent_settings)

agent_sources = [
  files(
    'proc_status.cpp', 'process_life.cpp', 'program_arguments.cpp', 'program_handlers.cpp',
    'seccomp_filter.cpp', 'signal_claim.cpp', 'signal_stack.cpp', 'sparse_memory.cpp',
    'unsampled_edges.cpp', 'unwinder_setup.cpp',
    'exec/environment.cpp', 'exec/environment_storage.cpp', 'exec/next_program.cpp',
    'joining/recorder_connection.cpp', 'joining/recorder_launch.cpp', 'joining/recorder_link.cpp',
    'libc/idle_wrappers.cpp', 'libc/next.cpp', 'libc/symbols.cpp',
    'openmp/hooks.cpp', 'openmp/teams.cpp', 'openmp/x86_64/stubs.cpp',
    'regions/clock_cost.cpp', 'regions/disturbances.cpp', 'regions/passes.cpp',
    'regions/program_interface.cpp', 'regions/region_names.cpp', 'regions/region_thread.cpp',
    'threads/clock_handover.cpp', 'threads/thread_life.cpp', 'threads/thread_pool.cpp',
    'waits/batons.cpp', 'waits/descriptors.cpp', 'waits/shared_objects.cpp',
    'waits/transfers.cpp', 'waits/turns.cpp', 'waits/watched_call.cpp',
    'wrappers/confinement.cpp', 'wrappers/descriptors.cpp', 'wrappers/exec.cpp',
    'wrappers/exits.cpp', 'wrappers/mappings.cpp', 'wrappers/other_processes.cpp',
    'wrappers/polls.cpp', 'wrappers/sanitizers.cpp', 'wrappers/signals.cpp',
    'wrappers/threads.cpp', 'wrappers/transfers.cpp', 'wrappers/waits.cpp',
    'x86_64/process_modes.cpp',
  ),
  protocol_sources,
  unwinder_setup_sources]
agent_versions = files('versions.map')
agent_link_arguments = ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions',
  '-Wl,--version-script=' + meson.current_source_dir() / 'versions.map',
  '-nodefaultlibs', '-lc', '-lgcc']
# Either feature makes the linker ask for a symbol version that only a recent glibc has.
agent_link_arguments += meson.get_compiler('cpp').get_supported_link_arguments(
  '-Wl,-z,nopack-relative-relocs', '-Wl,-z,nomark-plt')
