"""One module or folder for each page: its settings, what it computes, and its cards."""
