#!/bin/sh
# Starts a redis server by the command in the arguments, sends it a fixed number of requests, and ends it.
set -eu
"$@" &
until [ -S redis.sock ]; do
    kill -0 $!
    sleep 0.005
done
redis-benchmark -s redis.sock -q -n 250000 -r 100000 -d 100 -c 20 -P 50 -t set,get,lpush,lpop,hset,zadd
redis-cli -s redis.sock shutdown nosave
wait $!
