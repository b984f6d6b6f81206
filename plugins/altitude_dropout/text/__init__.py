"""From texts to a sparse matrix of n-gram counts. What it computes is part of the saved format."""
