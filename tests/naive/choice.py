"""One stimulus at a time, in 80-digit decimals where nothing underflows."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext

WIDE = Context(prec=80, Emax=MAX_EMAX, Emin=MIN_EMIN)


def exact(function):
    def convert(x):
        return [convert(item) for item in x] if hasattr(x, "__len__") else Decimal(float(x))

    def wrapped(*arguments, **keywords):
        with localcontext(WIDE):
            strengths = function(*map(convert, arguments), **keywords)
            return [float(strength / sum(strengths)) for strength in strengths]

    return wrapped


def nets(x, weights, biases):
    return [
        b + sum(w * f for w, f in zip(row, x, strict=True))
        for row, b in zip(weights, biases, strict=True)
    ]


@exact
def slp(x, weights, biases):
    return [1 / (1 + (-d).exp()) for d in nets(x, weights, biases)]


@exact
def logistic(x, weights, biases, lapse):
    strengths = [d.exp() for d in nets(x, weights, biases)]
    return [(1 - lapse) * s / sum(strengths) + lapse / len(strengths) for s in strengths]


@exact
def scm(x, prototypes, c, biases):
    squares = [
        sum((k * (f - at)) ** 2 for k, f, at in zip(c, x, row, strict=True)) for row in prototypes
    ]
    return [bias * (-square.sqrt()).exp() for bias, square in zip(biases, squares, strict=True)]


@exact
def gcm(x, stored, categories, strengths, weights, biases, c, r, p, gamma, *, learner):
    result = []
    for response, bias in enumerate(biases):
        items = [
            (y, m) for y, k, m in zip(stored, categories, strengths, strict=True) if k == response
        ]
        if learner == "prototype":
            total = sum(m for _, m in items)
            items = [([sum(m * y[k] for y, m in items) / total for k in range(len(x))], 1)]
        summed = 0
        for y, m in items:
            d = sum(w * abs(a - b) ** r for w, a, b in zip(weights, x, y, strict=True)) ** (1 / r)
            summed += m * (-c * d**p).exp()
        result.append(bias * summed**gamma)
    return result
