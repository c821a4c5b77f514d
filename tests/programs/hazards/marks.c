// Uses callsift.h, whose marks read the time-stamp counter only while the program is recorded.
#include <sys/prctl.h>

#include "include/callsift.h"
#include "tests/programs/hazards/cases.h"

static void* pass_once(void* name) {
  CALLSIFT_SCOPE(name);
  return NULL;
}

CASE(forbids_the_counter_in_a_region) {
  pass_once("before");
  CALLSIFT_BEGIN("across");
  NEEDS(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
  CALLSIFT_END("across");
  pass_once("after");
  pthread_join(start_thread(pass_once, "after"), NULL);
}
