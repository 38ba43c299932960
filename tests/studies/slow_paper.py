"""The paper's method, written to be obviously right: one τ at a time, explicit lists, n × n evidence.

Only the random draws come from the package.
"""

import math
from fractions import Fraction

import numpy as np
from scipy.special import expit, softmax

from prequential_cli.methods.paper.lists import ListPlan, step_list
from prequential_cli.numerics import draws


def distance(element, residual, p):
    unit = lambda vector: vector / np.linalg.norm(vector, p)  # noqa: E731
    return np.linalg.norm(unit(element) - unit(residual), p)


def add_sums(elements, sums, settings, key, step):
    tf, order = settings["tf"], np.array(elements)
    wanted = min(len(elements), math.ceil(Fraction(str(settings["nu"])) * math.comb(len(elements), tf)))
    draw = draws.first_draw(key, draws.SUMS, step)
    del sums[wanted:]  # pruning can leave too many
    while tf > 1 and len(sums) < wanted:
        draw = draws.shuffle_front(draw, order, tf)
        if sorted(order[:tf]) not in sums:
            sums.append(sorted(order[:tf]))


def model_list(k, tau, settings, key, step):
    sizes = {1: [1, 2, 3], 2: [math.ceil(k / 2)], 3: [k - 2, k - 1, k], "all": range(k + 1)}[settings["as"]]
    sizes = [size for size in sizes if 1 <= size <= k]
    total = sum(math.comb(k, size) for size in sizes)
    mu = settings["mu"]
    mu = max(0, Fraction("0.95") - Fraction(str(tau)) / 2) if mu == "auto" else Fraction(str(mu))
    count = min(settings["max_models"], max(min(total, settings["min_models"]), math.ceil(mu * total)))
    cumulative = np.cumsum([float(math.comb(k, size) * (size in sizes)) for size in range(k + 1)])
    drawn = step_list(ListPlan(np.tile(cumulative, (k + 1, 1)), None, None), k, count, key, step)
    return [list(members[:size]) for members, size in zip(*drawn, strict=True)]


def fit_each(design, y, terms, models, settings):
    """Each model's log evidence, and its coefficients on the design."""
    variance, delta = settings["noise_sd"] ** 2, settings["delta"]
    evidence, coefficients = [], []
    for model in models:
        to_terms = np.zeros((design.shape[1], len(model) + 1))
        for column, parts in enumerate([[0], *(terms[term] for term in model)]):
            to_terms[parts, column] = 1
        x = design @ to_terms
        covariance = variance * np.eye(len(y)) + x @ x.T / delta
        evidence.append(-0.5 * (np.linalg.slogdet(covariance)[1] + y @ np.linalg.solve(covariance, y)))
        coefficients.append(
            to_terms @ np.linalg.solve(x.T @ x + variance * delta * np.eye(x.shape[1]), x.T @ y)
        )
    return np.array(evidence), np.array(coefficients)


def pruned(design, y, elements, settings):
    while settings["prune"] and len(elements) > 1:
        models = [elements, *([j for j in elements if j != dropped] for dropped in elements)]
        (full, *without), _ = fit_each(design, y, [[j] for j in range(design.shape[1])], models, settings)
        if expit(full - max(without)) >= settings["prune"]:
            break
        elements = models[1 + np.argmax(without)]
    return elements


def run(design, y, tau, settings, key):
    """For each step: the averaged coefficients, the terms and the list."""
    size, elements, sums, coefficients = settings["batch_size"], [], [], None
    for step in range(1, settings["steps"] + 1):
        n = step * size
        residual = y[:n] - (y[:n].mean() if step == 1 else design[:n] @ coefficients)
        used = slice(n - size if settings["residuals"] == "batch" else 0, n)
        elements = pruned(design[:n], y[:n], elements, settings)
        sums = [parts for parts in sums if set(parts) <= set(elements)]
        signs = [1] if settings["signed"] else [1, -1]
        near = {
            j: min(distance(sign * design[used, j], residual[used], settings["norm"]) for sign in signs)
            for j in range(1, design.shape[1])
            if j not in elements and residual.any()
        }
        nearest = sorted(near, key=near.get)
        if step > 1:
            admitted = [j for j in (nearest if settings["admit"] == "all" else nearest[:1]) if near[j] < tau]
        elif settings["init"] == "random":
            admitted = [
                1 + int(draws.uniform(draws.first_draw(key, draws.FIRST_ELEMENT, 1)) * (design.shape[1] - 1))
            ]
        else:
            admitted = nearest[:1] or [1]
        elements = sorted(elements + admitted)
        add_sums(elements, sums, settings, key, step)
        terms = [[j] for j in elements] + sums
        models = model_list(len(terms), tau, settings, key, step)
        evidence, each = fit_each(design[:n], y[:n], terms, models, settings)
        coefficients = softmax(evidence) @ each
        yield coefficients, terms, models
