"""Attempts on other machines, through RQ. Neither end trusts what it reads from Redis."""
