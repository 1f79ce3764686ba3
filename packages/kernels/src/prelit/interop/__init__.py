"""Memory that prelit does not own: other libraries' arrays, mapped files, and what getters read."""
