"""Simulated users, whose log stands in for a real one."""
