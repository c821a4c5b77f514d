<?php
function busy_part($count) {
  $sum = 0;
  for ($step = 0; $step < $count; $step++) $sum += $step * $step % 7;
  return $sum;
}

do {
  busy_part(100000);
  $used = getrusage();
} while ($used["ru_utime.tv_sec"] * 1e6 + $used["ru_utime.tv_usec"] < 4e5);
