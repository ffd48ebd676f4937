"""What every instrument stands on: errors, kernels, threads, progress and the result base."""
