"""exp, log, the sigmoid, sine and cosine on lanes, to within a few units in the last place."""

import math
import sys

import numpy as np

from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import Lanes, maximum, minimum, reinterpret

SMALLEST, LARGEST = sys.float_info.min, sys.float_info.max

# ln 2 in two parts. The first is short enough that its product with any exponent is exact.
_LN2_HIGH = 2977044471 / 2**32
_LN2_LOW = 1.9082149292705877e-10
# Adding this rounds to a whole number, and leaves that number + 1023 in the lowest bits.
_ROUNDER = 1.5 * 2**52 + 1023
_ROUNDER_BITS = np.float64(1.5 * 2**52).view(np.uint64)
_MANTISSA_BITS = np.uint64(52)
# At these arguments the power of two is 0 and infinity.
_LOWEST, _HIGHEST = -709.0, 710.0
_PADE = 1.0, 1 / 2, 5 / 44, 1 / 66, 1 / 792, 1 / 15840, 1 / 665280
_PADE_BASE_2 = tuple(term * math.log(2) ** power for power, term in enumerate(_PADE))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(8)))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(1, 9)))
_ARTANH = tuple(2 / (2 * k + 1) for k in reversed(range(10)))
_RECENTRE = np.float64(1).view(np.uint64) - np.float64(math.sqrt(0.5)).view(np.uint64)


@inline
def _exp_fraction(x: Lanes) -> tuple[Lanes, Lanes]:
    """exp(x) as a numerator and a denominator."""
    x = minimum(_HIGHEST, maximum(_LOWEST, x))
    rounded = x * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    return _pade(rounded, x - k * _LN2_HIGH - k * _LN2_LOW, _PADE)


@inline
def _pade(rounded: Lanes, rest: Lanes, a: tuple[float, ...]) -> tuple[Lanes, Lanes]:
    """2^k times the [6/6] Padé form of the exponential of what is left, as a fraction."""
    square = rest * rest
    even = a[0] + square * (a[2] + square * (a[4] + square * a[6]))
    odd = a[1] + square * (a[3] + square * a[5])
    power_of_two = reinterpret(reinterpret(rounded) << _MANTISSA_BITS)
    return power_of_two * (even + rest * odd), even - rest * odd


@inline
def exp2_falling(x: Lanes) -> Lanes:
    """2^x for x of 0 or less: a quarter less work than `exp`, where the caller can scale x."""
    x = maximum(-1023.0, x)
    rounded = x + _ROUNDER
    numerator, denominator = _pade(rounded, x - (rounded - _ROUNDER), _PADE_BASE_2)
    return numerator / denominator


@inline
def exp(x: Lanes) -> Lanes:
    """Results under 1.6e-308 become 0, and those over 1.2e308 become infinite."""
    numerator, denominator = _exp_fraction(x)
    return numerator / denominator


@inline
def sigmoid(x: Lanes) -> Lanes:
    """1 / (1 + exp(-x)), with one division."""
    numerator, denominator = _exp_fraction(-x)
    whole: Lanes = denominator + numerator
    return denominator / whole


@inline
def log(x: Lanes) -> Lanes:
    """ln x for finite x of at least 2.3e-308, from x = 2^k m with m near 1."""
    biased_k = (reinterpret(x) + _RECENTRE) >> _MANTISSA_BITS
    k = reinterpret(biased_k + _ROUNDER_BITS) - _ROUNDER
    m = reinterpret(reinterpret(x) - ((biased_k - np.uint64(1023)) << _MANTISSA_BITS))
    # ln m = 2 artanh(s)
    s = (m - 1.0) / (m + 1.0)
    return k * _LN2_HIGH + (s * _polynomial(_ARTANH, s * s) + k * _LN2_LOW)


@inline
def log_sigmoid(x: Lanes) -> Lanes:
    """Finite for every finite x, with an absolute error of a few times 1e-16."""
    return minimum(x, 0.0) - log(1.0 + exp(-abs(x)))


@inline
def small_sin_cos(angle: Lanes) -> tuple[Lanes, Lanes]:
    """For angles from -pi/4 to pi/4."""
    square = angle * angle
    return angle * _polynomial(_SINE, square), 1.0 + square * _polynomial(_COSINE, square)


@inline
def _polynomial(highest_first: tuple[float, ...], x: Lanes) -> Lanes:
    """Of an even number of terms. Odd and even powers are summed apart, to halve the wait."""
    square = x * x
    odd = highest_first[0] * square + highest_first[2]
    even = highest_first[1] * square + highest_first[3]
    for term in range(4, len(highest_first), 2):
        odd, even = odd * square + highest_first[term], even * square + highest_first[term + 1]
    value: Lanes = odd * x + even
    return value
