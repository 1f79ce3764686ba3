"""What other tools load through an entry point."""
