// One of many libraries: it makes the loader look 4,096 symbols up, and has a busy constructor.
#include "tests/programs/work.h"

#define TIMES_4(make, stem) make(stem##0) make(stem##1) make(stem##2) make(stem##3)
#define TIMES_16(make, stem) \
  TIMES_4(make, stem##0) TIMES_4(make, stem##1) TIMES_4(make, stem##2) TIMES_4(make, stem##3)
#define TIMES_64(make, stem) \
  TIMES_16(make, stem##0) TIMES_16(make, stem##1) TIMES_16(make, stem##2) TIMES_16(make, stem##3)
#define TIMES_256(make, stem) \
  TIMES_64(make, stem##0) TIMES_64(make, stem##1) TIMES_64(make, stem##2) TIMES_64(make, stem##3)
#define TIMES_1024(make, stem) \
  TIMES_256(make, stem##0)     \
  TIMES_256(make, stem##1) TIMES_256(make, stem##2) TIMES_256(make, stem##3)
#define TIMES_4096(make, stem) \
  TIMES_1024(make, stem##0)    \
  TIMES_1024(make, stem##1) TIMES_1024(make, stem##2) TIMES_1024(make, stem##3)

// Nobody defines them, so each is looked for in every library.
#define DECLARE(name) extern char(name) __attribute__((weak));
#define ADDRESS(name) &(name),
TIMES_4096(DECLARE, absent_)
char* addresses[] = {TIMES_4096(ADDRESS, absent_)};

extern double first_constructor_began, spent_in_constructors;

__attribute__((constructor)) static void prepare_library(void) {
  const double start = cpu_seconds();
  if (first_constructor_began == 0) first_constructor_began = start;
  burn(0.004);
  spent_in_constructors += cpu_seconds() - start;
}
