"""Runs as HTML: the page that `trivet ui` serves, and the same page as one file."""
