"""The search for a device's fastest tuning, and the choice of the tuning that a render uses."""
