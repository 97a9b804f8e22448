"""Product feeds, and the bids, defaults and restrictions that apply to ads from any source."""
