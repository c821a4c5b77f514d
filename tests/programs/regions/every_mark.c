/* Uses all that callsift.h offers. It is both C11 and C++, and with -DLIBRARY a shared library. */
#include <callsift.h>
#include <dlfcn.h>
#include <errno.h>

int marked(int value);

#ifndef WITHOUT_LIBRARY
float signal[2]; /* a name that is the program's to use */
#endif

#ifndef WITHOUT_LIBRARY
int marked(int value) {
  CALLSIFT_SCOPE("scope");
  CALLSIFT_SCOPE("second scope");
  if (value % 2 == 0) return value;
  CALLSIFT_BEGIN("pair");
  CALLSIFT_KEEP(value);
  CALLSIFT_END("pair");
  return value;
}
#endif

#ifndef LIBRARY
int main(void) {
  int sum = 0;
  if (dlerror()) return 1;
  errno = EDOM;
  CALLSIFT_PAUSE();
  CALLSIFT_RESUME();
  for (int value = 0; value < 10; ++value) sum += marked(value);
#if defined(__cplusplus) && defined(__cpp_exceptions)
  if (errno != EDOM) return 2;
  try {
    CALLSIFT_SCOPE("main");
    throw 0;
  } catch (int) {
    errno = EDOM;
  }
#else
  CALLSIFT_SCOPE("main");
#endif
  return sum == 45 && errno == EDOM ? 0 : 3;
}
#endif
