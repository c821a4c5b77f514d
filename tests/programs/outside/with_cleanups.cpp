// Works under a function that catches exceptions, so its unwind rules name a personality routine.
#include "tests/programs/work.h"

KEPT_APART void may_throw(int count) {
  burn(0.3);
  if (count > 1) throw count;
}

int main(int argc, char**) {
  try {
    may_throw(argc);
  } catch (int) {
    return 1;
  }
}
