"""What a page is about, as a few weighted words and a vector."""
