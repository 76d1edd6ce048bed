"""Measures which parts of the harness earn their cost."""
