"""The long tests, which scripts/soak runs."""
