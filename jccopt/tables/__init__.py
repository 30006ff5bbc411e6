"""Tables: what each column is, and how it becomes features."""
