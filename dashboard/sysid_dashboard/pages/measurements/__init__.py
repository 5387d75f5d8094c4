"""The page "Your measurements"."""

from sysid_dashboard.pages.measurements.page import MeasurementsPage

__all__ = ["MeasurementsPage"]
