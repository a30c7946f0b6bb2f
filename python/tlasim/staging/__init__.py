"""Runs a kernel's Python once, and records its operations and run-time control flow."""
