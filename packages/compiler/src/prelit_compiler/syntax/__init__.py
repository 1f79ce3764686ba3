"""What the text of a function says before any type is known, and places in that text."""
