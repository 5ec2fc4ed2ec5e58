"""Starts the programs of a scenario, and watches what they report."""
