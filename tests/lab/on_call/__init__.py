"""From a stall to the person on call: notifications, dashboards and the status page."""
