"""Lower bounds by blocks, for problems that the tree cannot finish; see formulations/blocks.md."""
