"""Minimisation from callables: metric, direction and step control."""
