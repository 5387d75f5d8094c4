"""One module a method, the table of methods, and `identify`."""
