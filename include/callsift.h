/* Marks regions of a C or C++ program for callsift to time, and pauses its sampling. There is
 * nothing to link. Without the profiler, each mark costs a branch.
 *
 *   CALLSIFT_BEGIN("name");   starts a pass through a region, in this thread
 *   CALLSIFT_END("name");     ends it
 *   CALLSIFT_SCOPE("name");   does both, for the rest of the block; the name must last as long
 *   CALLSIFT_KEEP(variable);  keeps the compiler from moving its computation past this point
 *   CALLSIFT_PAUSE();         stops the sampling of this process; regions are still timed
 *   CALLSIFT_RESUME();        starts it again
 *
 * With CALLSIFT_DISABLE defined, and anywhere but on x86-64 Linux, the marks compile to nothing. */
#ifndef CALLSIFT_H
#define CALLSIFT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define CALLSIFT_INLINE_ \
  static __inline__ __attribute__((__always_inline__, __no_instrument_function__))
#define CALLSIFT_KEEP(variable) __asm__ __volatile__("" : "+g"(variable) : : "memory")
#else
#define CALLSIFT_INLINE_ static inline
#define CALLSIFT_KEEP(variable) ((void)(variable))
#endif

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && defined(__linux__) && defined(__x86_64__) && defined(__LP64__)

/* Programs have this compiled in, so it never changes. Every release of libcallsift.so exports
 * `callsift_connect_v1`, which returns it, or null if the process is not being recorded. */
struct callsift_interface_v1 {
  /* Returns where to store the time-stamp counter. A name is `size` bytes, without a terminator. */
  uint64_t* (*begin)(const char* name, size_t size);
  void (*end)(const char* name, size_t size, uint64_t counter);
  void (*set_paused)(int paused);
};

/* Before glibc 2.34, a program has no `dlsym` unless it is linked with -ldl. It then calls
 * `__sysv_signal` with this number. libc refuses it, and libcallsift.so answers with that function.
 */
#define CALLSIFT_KNOCK_V1_ 0x63733031

/* The counter is read here, so that no call into the profiler is part of a pass. The first fence
 * waits for all that came before; the second holds the region's own work back. */
CALLSIFT_INLINE_ void callsift_begin_in_(const struct callsift_interface_v1* agent,
                                         const char* name, size_t size) {
  uint64_t* start = agent->begin(name, size);
  uint64_t low, high;
  __asm__ __volatile__("lfence\n\trdtsc\n\tlfence" : "=a"(low), "=d"(high) : : "memory");
  *start = high << 32 | low;
}

CALLSIFT_INLINE_ uint64_t callsift_read_counter_(void) {
  uint64_t low, high;
  __asm__ __volatile__("lfence\n\trdtsc" : "=a"(low), "=d"(high) : : "memory");
  return high << 32 | low;
}

#ifndef CALLSIFT_DISABLE
#define CALLSIFT_ENABLED_
#endif
#endif

#ifdef CALLSIFT_ENABLED_

/* One of each for a program or shared library, however many of its files include this one. */
extern const struct callsift_interface_v1* callsift_agent_v1_;
extern int callsift_has_looked_v1_;
__attribute__((__weak__, __visibility__("hidden")))
const struct callsift_interface_v1* callsift_agent_v1_;
__attribute__((__weak__, __visibility__("hidden"))) int callsift_has_looked_v1_;

/* Weak, so that linking needs no -ldl where the C library lacks them. */
static void* callsift_dlsym_(void*, const char*) __attribute__((__weakref__("dlsym")));
static char* callsift_dlerror_(void) __attribute__((__weakref__("dlerror")));
static void* callsift_signal_(int, void*) __attribute__((__weakref__("__sysv_signal")));
static int* callsift_errno_(void) __attribute__((__weakref__("__errno_location")));

CALLSIFT_INLINE_ void* callsift_find_agent_(void) {
#if defined(__cplusplus) && __cplusplus >= 201103L
  void* const null = nullptr;
#else
  void* const null = NULL;
#endif
  void* found = null;
  if (callsift_dlsym_ && callsift_dlerror_) {
    found = callsift_dlsym_(null, "callsift_connect_v1");
    /* The second call frees the message, which is not the program's to find. */
    if (!found && callsift_dlerror_()) callsift_dlerror_();
  } else if (callsift_signal_ && callsift_errno_) {
    const int error = *callsift_errno_();
    *callsift_errno_() = 0;
    found = callsift_signal_(CALLSIFT_KNOCK_V1_, null);
    if (*callsift_errno_() != 0) found = null;
    *callsift_errno_() = error;
  }
  return found;
}

/* A weak reference to the profiler would not do: linkers settle those in a non-PIE program. */
__attribute__((__constructor__(101))) static void callsift_look_for_agent_(void) {
  const struct callsift_interface_v1* (*connect_v1)(void);
  void* found;
  if (callsift_has_looked_v1_) return;
  callsift_has_looked_v1_ = 1;
  found = callsift_find_agent_();
  if (!found) return;
  __builtin_memcpy(&connect_v1, &found, sizeof found);
  callsift_agent_v1_ = connect_v1();
}

CALLSIFT_INLINE_ const char* callsift_begin_(const char* name) {
  const struct callsift_interface_v1* agent = callsift_agent_v1_;
  if (agent) callsift_begin_in_(agent, name, name ? __builtin_strlen(name) : 0);
  return name;
}

CALLSIFT_INLINE_ void callsift_end_(const char* name) {
  const struct callsift_interface_v1* agent = callsift_agent_v1_;
  if (agent) {
    const uint64_t counter = callsift_read_counter_();
    agent->end(name, name ? __builtin_strlen(name) : 0, counter);
  }
}

CALLSIFT_INLINE_ void callsift_set_paused_(int paused) {
  if (callsift_agent_v1_) callsift_agent_v1_->set_paused(paused);
}

#else

CALLSIFT_INLINE_ const char* callsift_begin_(const char* name) { return name; }
CALLSIFT_INLINE_ void callsift_end_(const char* name) { (void)name; }
CALLSIFT_INLINE_ void callsift_set_paused_(int paused) { (void)paused; }

#endif

#define CALLSIFT_BEGIN(name) ((void)callsift_begin_(name))
#define CALLSIFT_END(name) callsift_end_(name)
#define CALLSIFT_PAUSE() callsift_set_paused_(1)
#define CALLSIFT_RESUME() callsift_set_paused_(0)

#define CALLSIFT_PASTE_(a, b) a##b
#define CALLSIFT_GUARD_(number) CALLSIFT_PASTE_(callsift_scope_, number)

#ifdef __GNUC__
/* The cleanup also runs when a C++ exception passes. */
CALLSIFT_INLINE_ void callsift_leave_(const char* const* name) { callsift_end_(*name); }
#define CALLSIFT_SCOPE(name)                     \
  const char* const CALLSIFT_GUARD_(__COUNTER__) \
      __attribute__((__cleanup__(callsift_leave_), __unused__)) = callsift_begin_(name)
#else
#define CALLSIFT_SCOPE(name) ((void)(name))
#endif

#ifdef __cplusplus
}
#endif

#endif
