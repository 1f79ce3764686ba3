"""The `prelit` command, and the measurements that it shares with the benchmarks.

`sandbox` runs a script once under `probe`, which yields one of the `runs`. `rounds` repeats that
with cold and warm caches, `phases` finds the first kernel in a run, `latency` takes the medians
and `tables` prints them. `causes` groups one run's compiles, which `explanation` prints.
`cache_command` looks after the store. Nothing here imports prelit: only the measured script does.
"""
