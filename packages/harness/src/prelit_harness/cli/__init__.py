"""The `prelit` command. `main` chooses one of the modules in `commands`."""
