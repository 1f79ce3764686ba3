"""Facts about typed IR. An analysis changes nothing, and knows no target."""
