"""The search for the fastest tuning: its measurements, its store and its report."""
