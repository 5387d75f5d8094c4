"""Settings, addresses and background work: what a page needs of its server."""
