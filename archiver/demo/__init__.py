"""`archiver demo`: a few jobs that succeed and fail on the simulated cluster, and the real archiver watching them."""
