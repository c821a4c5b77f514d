// Spends three quarters of its CPU time in `most`, and one in `least`.
#include "tests/programs/work.h"

KEPT_APART static void most(double seconds) { burn(seconds); }
KEPT_APART static void least(double seconds) { burn(seconds); }

int main(void) {
  most(0.9);
  least(0.3);
  return 0;
}
