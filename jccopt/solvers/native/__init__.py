"""The solvers that exploit the structure of our programs; see formulations/native.md."""
