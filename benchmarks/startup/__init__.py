"""What a fresh process pays for its first kernel, and whether its cache can be trusted."""
