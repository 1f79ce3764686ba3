"""What stored code is found by: the fingerprint of a function, and the identity of a compiler."""
