"""The code that runs inside a measured process.

`runner` runs the program, and `observer` times its imports and writes its compiles to a journal.
`startup/sitecustomize.py` gives each child Python an observer too.

A *stack* is a kernel compiler, named after the package that programs import, and its *probe* is the
file here that has its name. To add a stack, write its probe and list it in `stacks`. A probe has:

    PACKAGES           its top-level packages, whose imports are timed
    CACHE_VARIABLE     the environment variable that names its cache folder
    VARIABLES          further environment variables, optionally
    OWN_OUTPUT         optionally, a pattern for the lines of its log on standard output
    COUNTERS           the kinds of event that it sees
    install(observer)  called before the program starts. It hooks the stack through
                       `observer.after_import`, and hands events to `observer.record`, each as a
                       dictionary of the fields of `runs.Event`.

These files import only what is built into the interpreter or loaded by its start-up, because the
program would get any other module for free. That rules out `typing` and `__future__`, so their
annotations are quoted, and it rules out each other, so they are executed and not imported.
A probe gets a second file from `observer.load`.
"""
