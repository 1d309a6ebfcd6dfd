"""Times each design beside its peers: `scripts/benchmark`."""
