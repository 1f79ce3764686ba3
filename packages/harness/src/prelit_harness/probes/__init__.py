"""The code that runs inside a measured process.

`runner` runs the script. A *stack* is a kernel compiler, named after the package that scripts
import, and its *probe* is the file here that has its name. To add a stack, write its probe and list
it in `stacks`. A probe defines:

    PACKAGES        its top-level packages, whose imports are timed
    CACHE_VARIABLE  the environment variable that names its cache folder
    VARIABLES       further environment variables, optionally

A probe that can see the stack's compiles also defines the following. Without them, the whole script
is timed.

    COUNTERS                         the kinds of event that it sees
    install(settings, after_import)  called before the script starts; `after_import(name, action)`
                                     has `action(module)` called as soon as that module is loaded
    findings()                       called at exit; returns the fields of `runs.Run` that it knows,
                                     with each event as a dictionary of the fields of `runs.Event`

The runner and the probes import only what is built into the interpreter or loaded by its start-up,
because the script would get any other module for free. That rules out `typing` and `__future__`,
so their annotations are quoted.
"""
