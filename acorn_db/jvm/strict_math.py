"""DuckDB SQL for exp and log that gives Spark's results to the last bit.

Spark calls Java's `StrictMath`, which is specified as the algorithms of Sun's fdlibm. The C library rounds differently
for about one argument in ten, among them `exp(1)` and `ln(3)`. Every operation below rounds, so their order matters.
The SQL repeats its operand.
"""

from __future__ import annotations

_LN2_HIGH, _LN2_LOW = "6.93147180369123816490e-01", "1.90821492927058770002e-10"
_LOG10_2_HIGH, _LOG10_2_LOW = "3.01029995663611771306e-01", "3.69423907715893078616e-13"
_EXP_SERIES = (
    1.66666666666666019037e-01,
    -2.77777777770155933842e-03,
    6.61375632143793436117e-05,
    -1.65339022054652515390e-06,
    4.13813679705723846039e-08,
)
_LOG_SERIES = (
    6.666666666666735130e-01,
    3.999999999940941908e-01,
    2.857142874366239149e-01,
    2.222219843214978396e-01,
    1.818357216161805012e-01,
    1.531383769920937332e-01,
    1.479819860511658591e-01,
)


def _double(value: float) -> str:
    return f"{value:.17e}"


# fdlibm picks its branches by the leading 20 bits of a mantissa.
_HALF_LN2 = _double(float.fromhex("0x1.62e43p-2"))
_THREE_HALVES_LN2 = _double(float.fromhex("0x1.0a2b2p0"))
_ROOT_TWO = _double(float.fromhex("0x1.6a09cp0"))
_NEAR_ONE = _double(2.0**-20)
_FAR_BELOW_ONE, _FAR_ABOVE_ONE = _double(float.fromhex("0x1.6b852p-1") - 1), _double(float.fromhex("0x0.6147ap0"))


def _where(body: str, **steps: str) -> str:
    """SQL for `body`, after each step in turn has been computed and named."""
    for name, value in reversed(steps.items()):
        body = f"invoke(lambda {name}: {body}, {value})"
    return body


def _series(x: str, coefficients: tuple[float, ...]) -> str:
    """SQL for a polynomial in `x` without a constant term, by Horner's rule."""
    first, *rest = coefficients
    return f"{x} * ({_double(first)}{f' + {_series(x, tuple(rest))}' if rest else ''})"


def exp(x: str) -> str:
    """SQL for e^x. With x = k ln 2 + r, that is 2^k exp(r)."""
    high, low = f"({x} - k * {_LN2_HIGH})", f"(k * {_LN2_LOW})"
    c = f"(r - {_series('(r * r)', _EXP_SERIES)})"
    # 2^k is applied in two halves, since it may be no double itself.
    scaled = f"(1 - (({low} - r * {c} / (2 - {c})) - {high})) * pow(2, floor(k / 2)) * pow(2, ceil(k / 2))"
    twos = f"CASE WHEN abs({x}) < {_THREE_HALVES_LN2} THEN 1 ELSE floor(abs({x}) * 1.442695040888963387e0 + 5e-1) END"
    general = _where(
        scaled, k=f"CASE WHEN abs({x}) < {_HALF_LN2} THEN 0 ELSE sign({x}) * {twos} END", r=f"{high} - {low}"
    )
    return f"CASE WHEN abs({x}) < {_double(2.0**-28)} THEN 1 + {x} WHEN abs({x}) < 746 THEN {general} ELSE exp({x}) END"


def cosh(x: str) -> str:
    """SQL for the hyperbolic cosine."""
    general = _where("5e-1 * grown + 5e-1 / grown", grown=exp(f"abs({x})"))
    return f"CASE WHEN abs({x}) BETWEEN {_HALF_LN2} AND 709 THEN {general} ELSE cosh({x}) END"


def _binary_exponent(x: str) -> str:
    """SQL for the binary exponent of `x`. It is one too high just below a power of two, where log2 rounds up."""
    return f"least(floor(log2({x})), 1023)"


def _ln(x: str) -> str:
    """SQL for ln x. With x = 2^k (1 + f) and 1 + f within a factor of √2 of 1, that is k ln 2 + ln(1 + f)."""
    s, low, half_square = "(f / (2 + f))", f"k * {_LN2_LOW}", "(5e-1 * f * f)"
    odd_terms = _series("(z * z)", _LOG_SERIES[2::2])
    rest = f"(z * ({_double(_LOG_SERIES[0])} + {odd_terms}) + {_series('(z * z)', _LOG_SERIES[1::2])})"
    excess = (
        f"CASE WHEN f >= -{_NEAR_ONE} AND f < {_NEAR_ONE} THEN f * f * (5e-1 - {_double(1 / 3)} * f) - {low}"
        f" WHEN f >= {_FAR_BELOW_ONE} AND f < {_FAR_ABOVE_ONE} THEN {s} * (f - {rest}) - {low}"
        f" ELSE {half_square} - ({s} * ({half_square} + {rest}) + {low}) END"
    )
    twos = _where(f"n + CAST({x} / pow(2, n) >= {_ROOT_TWO} AS DOUBLE)", n=_binary_exponent(x))
    fraction = f"{x} / pow(2, least(k, 1023)) / greatest(k - 1022, 1) - 1"
    return _where(f"k * {_LN2_HIGH} - ({excess} - f)", k=twos, f=fraction, z=f"{s} * {s}")


def _of_positive(x: str, logarithm: str) -> str:
    return f"CASE WHEN {x} <= 0 THEN NULL WHEN isfinite({x}) THEN {logarithm} ELSE {x} END"


def ln(x: str) -> str:
    """SQL for the natural logarithm. It is NULL unless `x` is positive."""
    return _of_positive(x, _ln(x))


def log10(x: str) -> str:
    """SQL for the logarithm to base 10. It is NULL unless `x` is positive."""
    twos = _where(f"n - CAST({x} < pow(2, n) AS DOUBLE) + CAST({x} < 1 AS DOUBLE)", n=_binary_exponent(x))
    total = f"(twos * {_LOG10_2_LOW} + 4.34294481903251816668e-01 * {_ln('m')}) + twos * {_LOG10_2_HIGH}"
    return _of_positive(x, _where(total, twos=twos, m=f"{x} / pow(2, twos)"))
