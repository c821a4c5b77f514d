busy_part <- function(count) {
  sum <- 0
  for (step in 1:count) sum <- sum + step %% 7
  sum
}

while (proc.time()[[1]] < 0.8) busy_part(100000)
