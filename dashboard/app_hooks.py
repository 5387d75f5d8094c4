"""What `panel serve dashboard` runs once, before its first visitor."""

from sysid_dashboard.runtime.panel_internals import keep_query_at_root


def on_server_loaded(server_context: object) -> None:
    keep_query_at_root()
