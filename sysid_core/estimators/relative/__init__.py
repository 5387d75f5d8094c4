"""An unknown talker: what several microphones hear, relative to each other. See docs/talker.md."""
