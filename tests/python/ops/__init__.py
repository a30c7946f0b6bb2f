"""The values of every operation of the language, against NumPy and closed formulas."""
