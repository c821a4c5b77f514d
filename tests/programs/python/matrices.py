"""Python, then NumPy, then BLAS."""
import time

import numpy


def multiply(matrix):
    return matrix @ matrix


matrix = numpy.ones((400, 400))
end = time.process_time() + 0.5
while time.process_time() < end:
    multiply(matrix)
