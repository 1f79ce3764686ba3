"""Arrays and the elements of structured dtypes."""
