proc busy_part {count} {
  set sum 0
  for {set step 0} {$step < $count} {incr step} {incr sum [expr {$step * $step % 7}]}
  return $sum
}

for {set round 0} {$round < 40} {incr round} {busy_part 100000}
