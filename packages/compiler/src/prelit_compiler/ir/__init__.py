"""The typed IR: `nodes` defines it, `builder` makes it, and `verifier` checks it."""
