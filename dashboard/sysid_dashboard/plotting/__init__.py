"""A chart drawn: live in Bokeh, as a HoloViews object, or as a file."""
