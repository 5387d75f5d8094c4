"""HoloViews and Matplotlib serve one thread at a time.

HoloViews keeps all objects' options in one table, and refills Matplotlib's settings as it draws.
Matplotlib has one parser for all equations.
"""

import threading

one_at_a_time = threading.RLock()
