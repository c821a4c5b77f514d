// Computes in one place until a deadline. With an argument it looks at the clock every millisecond,
// and without one only at its start.
#include "tests/programs/work.h"

KEPT_APART void step(void) { compute(1000000); }

int main(int count, char** words) {
  (void)words;
  const double end = wall_seconds() + 0.5;
  for (int done = 0; (count > 1 && wall_seconds() < end) || done < 400; ++done) step();
}
