// The frame of a wrapper that has work only while switches are recorded. All of them take only
// integers and pointers, so one signature passes on the arguments of each.
#pragma once

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/waits/watched_call.hpp"

namespace callsift::agent {

using Word = std::uint64_t;
using Call = Word(Word, Word, Word, Word, Word, Word);

/// The call that a wrapper was asked to make.
struct Asked {
  void* function;
  Word a, b, c, d, e, f;

  [[gnu::always_inline]] Word operator()() const {
    return reinterpret_cast<Call*>(function)(a, b, c, d, e, f);
  }
};

}  // namespace callsift::agent

// The expression after the name has `thread`, `call` and the arguments `a` to `f`, and gives the
// result. With switches off, the wrapper is two tests and a jump.
#define CALLSIFT_WATCH(name, ...)                                                                  \
  CALLSIFT_NEXT(name);                                                                             \
  namespace callsift::agent {                                                                      \
  [[gnu::noinline]] static Word watch_##name(Word a, Word b, Word c, Word d, Word e, Word f) {     \
    ThreadState* watched = watched_thread();                                                       \
    if (watched == nullptr) return next_##name.get<Call>()(a, b, c, d, e, f);                      \
    const Asked call{next_##name.get(), a, b, c, d, e, f};                                         \
    [[maybe_unused]] ThreadState& thread = *watched;                                               \
    return __VA_ARGS__;                                                                            \
  }                                                                                                \
  CALLSIFT_EXPORT Word wrap_##name(Word, Word, Word, Word, Word, Word) asm(#name);                 \
  Word wrap_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                               \
    void* next = next_##name.address.load(std::memory_order_relaxed);                              \
    Call* call = this_thread.watched == nullptr && next != nullptr ? reinterpret_cast<Call*>(next) \
                                                                   : watch_##name;                 \
    return call(a, b, c, d, e, f);                                                                 \
  }                                                                                                \
  }
