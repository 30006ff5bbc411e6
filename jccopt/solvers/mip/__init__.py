"""General MIP solvers, and the loop that checks what they claim."""
