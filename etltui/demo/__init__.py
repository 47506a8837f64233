"""A sample datacentre and its story."""
