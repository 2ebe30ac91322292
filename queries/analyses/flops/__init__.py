"""TVM's EstimateTIRFlops, compared with an exact count."""
