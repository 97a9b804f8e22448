"""File formats: each module splits a file into lines or rows."""
