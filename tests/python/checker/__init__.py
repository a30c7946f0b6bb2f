"""Tests of the checker, with a slow checker, random instruction streams and a deletion campaign."""
