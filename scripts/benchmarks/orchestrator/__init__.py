"""Runs Ciranda and its peers in turn, and compares the figures with their targets."""
