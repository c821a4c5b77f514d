// `stir` spends three quarters of its time on a line of its own, and the rest in a call.
#include "work.h"

KEPT_APART void rest(double seconds) { burn(seconds); }

KEPT_APART void stir(double seconds) {
  burn(3 * seconds);  // the hot line
  rest(seconds);      // the call
}

int main(void) {
  uint64_t state = 1;
  for (int turn = 0; turn < 20; ++turn) stir(random_between(&state, 0.005, 0.02));
  return 0;
}
