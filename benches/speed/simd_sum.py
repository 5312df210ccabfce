"""Runs the experiment of `dotcheck stats simd-sum:len=64,simd=4` in vectorised NumPy.

The arguments are the sample count, and the dtype in which normal values are drawn.
"""

import sys

import numpy as np

# A batch of this many samples stays in the cache.
BATCH_LENGTH = 2000


def compute_error_moments(sample_count: int, dtype: str) -> tuple[float, float]:
    """Returns the mean-square error in eps^2, and the kurtosis of the error."""
    rng = np.random.default_rng(1)
    second_moment_sum = 0.0
    fourth_moment_sum = 0.0
    for _ in range(sample_count // BATCH_LENGTH):
        values = rng.standard_normal((16, 4, BATCH_LENGTH), dtype=np.dtype(dtype))
        terms = values.astype(np.float32, copy=False)
        actual = (terms[:, 0] + terms[:, 1] + terms[:, 2] + terms[:, 3]).sum(axis=0)
        expected = terms.sum(axis=(0, 1), dtype=np.float64)
        squared_errors = ((actual - expected) * 2.0**23) ** 2
        second_moment_sum += squared_errors.sum()
        fourth_moment_sum += squared_errors @ squared_errors
    mean_square_error = second_moment_sum / sample_count
    kurtosis = fourth_moment_sum * sample_count / second_moment_sum**2
    return mean_square_error, kurtosis


if __name__ == "__main__":
    print(*compute_error_moments(int(sys.argv[1]), sys.argv[2]))
