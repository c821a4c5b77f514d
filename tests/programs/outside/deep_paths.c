// Stacks far deeper than a sample's copy, whose true callers show in their innermost frame:
//
//   deep_paths CASE SECONDS DEPTH WORK_US [ODDS]
//
// `by_left` and `by_right` have frames of one size, and call one recursion, which ends in
// `left_leaf` or `right_leaf` as it was called. So only what lies beyond the copy tells them apart.
//
//   steady       always left
//   descending   the same, with work at every depth
//   random       right once in ODDS
//   phases       a second of each in turn
//   visits       left, between longer shallow work
//   naps         left works, and right sleeps for 100 times as long
//   big_frame    left, below one huge frame
//   tree         random frames above the recursion
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/work.h"

static volatile long sink;
static long work;
static long work_on_the_way;
// Not an argument, of which the frames would hold copies.
static void (*volatile leaf)(void);

KEPT_APART void left_leaf(void) { compute(work); }
static int right_sleeps;

KEPT_APART void right_leaf(void) { right_sleeps ? (void)usleep(work / 10) : compute(work); }
KEPT_APART void shallow(void) { compute(4 * work); }

KEPT_APART void descend(int depth) {
  volatile char room[16];
  room[0] = 0;
  compute(work_on_the_way);
  depth > 0 ? descend(depth - 1) : leaf();
  sink += room[0];
}

KEPT_APART void by_left(int depth) {
  leaf = left_leaf;
  descend(depth);
}

KEPT_APART void by_right(int depth) {
  leaf = right_leaf;
  descend(depth);
}

KEPT_APART void with_big_frame(int depth) {
  volatile char room[300000];
  room[0] = 0;
  by_left(depth);
  sink += room[0];
}

// The leaf is the right one if an odd number of the turns above it were.
KEPT_APART void turn_right(int turns, uint64_t way, int depth, int is_odd);
KEPT_APART void turn_left(int turns, uint64_t way, int depth, int is_odd);

INLINED void go_on(int turns, uint64_t way, int depth, int is_odd) {
  leaf = is_odd ? right_leaf : left_leaf;
  turns == 0 ? descend(depth)
             : (way & 1 ? turn_right : turn_left)(turns - 1, way / 2, depth, is_odd);
}

void turn_left(int turns, uint64_t way, int depth, int is_odd) { go_on(turns, way, depth, is_odd); }
void turn_right(int turns, uint64_t way, int depth, int is_odd) {
  go_on(turns, way, depth, !is_odd);
}

int main(int count, char** words) {
  if (count < 5) return 2;
  const char* kind = words[1];
  const double start = wall_seconds();
  const double seconds = strtod(words[2], NULL);
  const int depth = atoi(words[3]);
  const double odds = count > 5 ? strtod(words[5], NULL) : 2;
  work = (long)(strtod(words[4], NULL) * 1000);
  if (strcmp(kind, "descending") == 0) work_on_the_way = work / depth;
  uint64_t seed = (uint64_t)(start * 1e6);
  for (double now = 0; now < seconds; now = wall_seconds() - start) {
    const double chance = random_between(&seed, 0, odds);
    if (strcmp(kind, "tree") == 0) {
      go_on((int)(seed >> 60), seed >> 20, depth + (int)(seed >> 40 & 1023), 0);
    } else if (strcmp(kind, "naps") == 0) {
      right_sleeps = 1;
      by_left(depth);
      by_right(depth);
    } else if (strcmp(kind, "big_frame") == 0) {
      with_big_frame(depth);
    } else {
      const int is_right = (strcmp(kind, "random") == 0 && chance < 1) ||
                           (strcmp(kind, "phases") == 0 && (long)now % 2 == 1);
      (is_right ? by_right : by_left)(depth);
      if (strcmp(kind, "visits") == 0) shallow();
    }
  }
  return 0;
}
