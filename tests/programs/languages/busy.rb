def busy_part(count)
  (1..count).sum { |step| step * step % 7 }
end

busy_part(10_000) while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 0.5
