"""Time this checkout beside another commit."""
