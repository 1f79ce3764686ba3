"""The loops and the calls of BLAS and LAPACK behind products and `np.linalg`."""
