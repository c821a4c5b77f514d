#!/bin/bash
# A web shop's traffic, for the Redis server on the given Unix socket: redis_load.sh SOCKET
# It returns once the clients have started. They end when the server does.
set -euo pipefail
socket=$1

for _ in {1..100}; do redis-cli -s "$socket" ping &>/dev/null && break; sleep 0.1; done
redis-cli -s "$socket" ping >/dev/null
redis-benchmark -s "$socket" -r 200000 -n 200000 -P 100 set session:__rand_int__ x >/dev/null

serve_clients() {
  local clients=()
  redis-benchmark -s "$socket" -r 200000 -l -c 20 -P 8 get session:__rand_int__ &
  clients+=($!)
  redis-benchmark -s "$socket" -r 200000 -l -c 5 -P 8 set session:__rand_int__ x &
  clients+=($!)
  redis-benchmark -s "$socket" -r 1000 -l -c 5 -P 8 zincrby bestsellers 1 item:__rand_int__ &
  clients+=($!)
  # The status page counts the carts.
  redis-cli -s "$socket" -r -1 -i 0.02 keys 'cart:*' || true
  # redis-benchmark may spin for ever once its server has gone.
  kill "${clients[@]}"
}

serve_clients &>/dev/null &
