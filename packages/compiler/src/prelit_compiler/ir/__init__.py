"""The typed IR: `nodes` defines it, `builder` makes it, `printer` shows it, `verifier` checks it."""
