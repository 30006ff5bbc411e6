"""Progress, parallel work, threads and compilation."""
