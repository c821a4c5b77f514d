sub busy_part {
  my $sum = 0;
  $sum += $_ * $_ % 7 for 1 .. shift;
  return $sum;
}

busy_part(100000) while (times)[0] < 0.4;
