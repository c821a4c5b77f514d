// Comes before each of the agent's sources, and takes back macros that packagers define. A -U would
// not do: the compiler passes their -Wp,-D on after it.
#pragma once

#undef _FILE_OFFSET_BITS    // would rename functions that the agent wraps
#undef _TIME_BITS           // is refused without the one above
#undef _FORTIFY_SOURCE      // would define some of them inline, and call libc from the handler
#undef _GLIBCXX_ASSERTIONS  // would call libstdc++
