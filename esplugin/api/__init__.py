"""The methods of `Plugin`, as one mixin for each area.

A method imports its own heavy dependencies: NumPy, Polars or the readers take longer to import than a match takes.
"""
