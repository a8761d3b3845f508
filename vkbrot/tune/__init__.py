"""The search for a device's fastest tuning, whose trials are batches of a real picture."""
