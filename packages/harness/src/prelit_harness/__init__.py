"""The `prelit` command, and the measurements that it shares with the benchmarks.

    cli/, plugins/, pytest_plugin   the ways in: the command, a build hook and pytest's fixtures
    latency, orders                 the two measurements, each from a script to a result
    measure/, render/               running scripts in fresh processes; showing results
    results/                        what a measurement found, and its files
    runs                            a script, a load order, and what one process leaves behind
    probes/                         the code that runs inside the measured process

Each row imports only from the rows below it. Measuring never imports prelit: only the measured
script does.
"""
