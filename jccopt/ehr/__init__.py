"""From tables of events to one row per patient; see docs/events.md."""
