"""Random tables that each keep one kind of rule, with that rule written in plain pandas."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2023-01-01")


def amounts(rng, n):
    return rng.lognormal(3, 0.6, n).round(2)


def lookup(rng, n):
    zone = rng.integers(25, size=n)
    X = pd.DataFrame({"zone": [f"z{z}" for z in zone], "y": [f"b{z % 4}" for z in zone]})
    return X, lambda t: t.y == "b" + (t.zone.str[1:].astype(float) % 4).map("{:.0f}".format)


def ranges(rng, n):
    def group(age):
        return pd.cut(age, [0, 29, 49, 200], labels=["young", "middle", "old"]).astype(str)

    age = pd.Series(rng.integers(18, 70, n))
    return pd.DataFrame({"age": age, "y": group(age)}), lambda t: t.y == group(t.age)


def date_part(rng, n):
    day = pd.Series(START + pd.to_timedelta(rng.integers(1000, size=n), "D"))
    return pd.DataFrame(
        {"day": day, "y": day.dt.month_name()}
    ), lambda t: t.y == t.day.dt.month_name()


def _formula(compute, names, digits=2):
    def table(rng, n):
        X = pd.DataFrame({name: amounts(rng, n) for name in names})
        X["y"] = compute(X).round(digits)
        return X, lambda t: abs(t.y - compute(t)) <= 0.51 * 10**-digits

    return table


def product(rng, n):
    X = pd.DataFrame({"price": amounts(rng, n), "count": rng.integers(1, 9, n)})
    X["y"] = (X.price * X["count"]).round(2)
    return X, lambda t: abs(t.y - t.price * t["count"]) < 0.006


def one_hot(rng, n):
    labels = rng.choice(list("abcy"), n, p=[0.5, 0.25, 0.1, 0.15])
    return pd.get_dummies(labels, dtype=int), lambda t: t[list("abcy")].sum(axis=1) == 1


def order(rng, n):
    low, middle, high = np.sort([amounts(rng, n) for _ in range(3)], axis=0)
    X = pd.DataFrame({"low": low, "y": middle, "high": high})
    return X, lambda t: (t.low <= t.y) & (t.y <= t.high)


def end(rng, n):
    start = START + pd.to_timedelta(rng.integers(10**7, size=n), "s")
    X = pd.DataFrame({"start": start, "y": start + pd.to_timedelta(rng.integers(60, 3000, n), "s")})
    return X, lambda t: (t.y - t.start).between(pd.Timedelta(0), pd.Timedelta(hours=1))


def never(rng, n):
    payment = rng.choice(["cash", "card"], n)
    X = pd.DataFrame({"payment": payment, "y": amounts(rng, n) * (payment == "card")})
    X["y"] *= rng.random(n) < 0.8
    return X, lambda t: (t.payment == "card") | (t.y == 0)


def weekdays(rng, n):
    X = pd.DataFrame({"y": rng.choice(pd.bdate_range(START, periods=500), n)})
    return X, lambda t: t.y.dt.day_of_week < 5


def month_starts(rng, n):
    X = pd.DataFrame({"y": rng.choice(pd.date_range("1990", periods=400, freq="MS"), n)})
    return X, lambda t: t.y.dt.is_month_start


def month_ends(rng, n):
    X = pd.DataFrame({"y": rng.choice(pd.date_range("1990", periods=400, freq="ME"), n)})
    return X, lambda t: t.y.dt.is_month_end


def office_hours(rng, n):
    days = rng.choice(pd.bdate_range(START, periods=200), n)
    X = pd.DataFrame({"y": days + pd.to_timedelta(rng.integers(510, 1020, n), "min")})
    return (
        X,
        lambda t: (t.y.dt.day_of_week < 5) & (t.y.dt.hour * 60 + t.y.dt.minute).between(510, 1019),
    )


PLANTED = {
    "lookup": [lookup, ranges, date_part],
    "formula": [
        _formula(lambda t: t.a + t.b + t.c, "abc"),
        _formula(lambda t: 0.17 * t.a + 5, "a"),
        _formula(lambda t: t.a / t.b**2, "ab", 5),
        _formula(lambda t: np.log(t.a), "a", 3),
        product,
        one_hot,
    ],
    "order": [order, end],
    "never together": [never],
    "calendar": [weekdays, month_starts, month_ends, office_hours],
}
