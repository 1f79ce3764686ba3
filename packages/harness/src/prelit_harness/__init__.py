"""The `prelit` command, and the measurements that it shares with the benchmarks.

    cli/, plugins/                  the ways in: the command and a build hook,
    pytest_plugin, asv              and what tests and benchmarks use
    latency, orders                 the two measurements, each from a script to a result
    measure/, render/               running scripts in fresh processes; showing results
    results/                        what a measurement found, and its files
    runs                            a script, a load order, and what one process leaves behind
    probes/                         the code that runs inside the measured process

Each row imports only from the rows below it. Measuring never imports prelit: only the measured
script does.
"""
