"""Differences that do not fail: those that were accepted, and those that settle when they are read again."""
