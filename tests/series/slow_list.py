"""The smoothing list with whole matrices, one member and one step at a time."""

import numpy as np
from scipy.special import softmax

from prequential_cli.methods.smoothing.design import Design


def filtered(design: Design, member: int, y, x):
    """The textbook Kalman filter, but that the independent indices lose their covariances after each step."""
    system = design.system
    steps = design.steps(0, x, ~np.isnan(y))
    size = len(design.first_variance)
    variances = np.append(design.first_variance[:, member], design.first_detail_variance[:, member])
    cosine, sine, damping = system.cosine[member], system.sine[member], system.damping[member]
    transition = np.eye(len(variances))
    transition[:4, :4] = [[1, damping, 0, 0], [0, damping, 0, 0], [0, 0, cosine, sine], [0, 0, -sine, cosine]]
    kept = np.eye(len(variances))
    kept[:size, :size] = 1
    state = np.zeros(len(variances))
    covariance = np.diag(variances)
    means, spreads = [], []
    for value, loadings, slots in zip(y, steps.loadings, steps.slots, strict=True):
        row, shocks = np.zeros((2, len(state)))
        row[:size] = loadings
        row[size + slots] = 1
        shocks[:size] = system.shocks[:, member]
        shocks[size + slots] = system.detail_shocks[:, member]
        state = transition @ state
        covariance = transition @ covariance @ transition.T + np.diag(shocks)
        means.append(row @ state)
        spreads.append(row @ covariance @ row + system.noise[member])
        if not np.isnan(value):
            gain = covariance @ row / spreads[-1]
            averaged = size + slots[system.is_averaged[:, member] > 0]
            rate = covariance[averaged, averaged] / (covariance[averaged, averaged] + 1)
            average = state[averaged] + rate * (value - state[averaged])
            state = state + gain * (value - means[-1])
            covariance = kept * (covariance - np.outer(gain, gain) * spreads[-1])
            state[averaged] = average
            covariance[averaged, averaged] = rate
    return np.array(means), np.array(spreads)


def one_step(design: Design, y, x, rows):
    """At `rows` of a positive series: the means and SDs on both scales, and the weight of the second."""
    settings = design.settings
    x = (x - x[0]) / np.abs(x[1] - x[0])
    scales = np.array([y - y[0], np.log(y / y[0])])
    runs = [[filtered(design, m, values, x) for m in range(len(design.members))] for values in scales]
    means, variances = np.moveaxis(runs, 2, 0)
    errors = (scales[:, None] - means) / np.sqrt(variances)
    found = []
    for row in rows:
        past = np.flatnonzero(~np.isnan(y[:row]))[1:]
        later = design.discounts_at(past)[:, 1:3].T
        lasting, recent = np.array([later[:, at + 1 :].prod(axis=1) for at in range(len(past))]).T
        count = lasting.sum()
        losses = (
            count * np.log(np.abs(errors[..., past]) @ lasting) + np.log(variances[..., past]) @ lasting / 2
        )
        losses[1] += np.log(y[past]) @ lasting
        weights = softmax(design.log_priors - settings.tempering * losses)
        within = weights / weights.sum(axis=1, keepdims=True)
        noise = errors[..., past] ** 2 @ (lasting / count + recent / recent.sum()) / 2
        noise *= 1 + settings.short_record / count
        mean = (within * means[..., row]).sum(axis=1)
        squares = noise * variances[..., row] + (means[..., row] - mean[:, None]) ** 2
        sd = np.sqrt((within * squares).sum(axis=1))
        found.append([y[0] + mean[0], sd[0], np.log(y[0]) + mean[1], sd[1], weights[1].sum()])
    return np.array(found)
