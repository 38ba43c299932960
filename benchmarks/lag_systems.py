"""Simulated systems of known lags, for white input uniform on [-1, 1].

Both lists were fixed before any rule was tuned. Rules are tuned on `TUNING` alone.
"""

TUNING = {
    "first order": "0.8*y[t-1] + 0.5*u[t-1]",
    "resonant": "1.5*y[t-1] - 0.7*y[t-2] + u[t-1] + 0.5*u[t-2]",
    "third order, late": "0.6*y[t-1] - 0.4*y[t-2] + 0.45*y[t-3] + u[t-3] - 0.6*u[t-4]",
    "fourth order": "0.4*y[t-1] - 0.3*y[t-2] + 0.2*y[t-3] - 0.5*y[t-4] + u[t-2]",
    "direct feed": "0.5*y[t-1] + u[t] + 0.7*u[t-1] + 0.6*u[t-2]",
    "bilinear": "0.5*y[t-1] + 0.4*y[t-1]*u[t-2] + u[t-2]",
    "rational": "y[t-1]/(1 + y[t-1]^2) + u[t-1]^3",
    "rational, second order": "y[t-1]*y[t-2]*(y[t-1] + 2.5)/(1 + y[t-1]^2 + y[t-2]^2) + u[t-1]",
    "five regressors": "(y[t-1]*y[t-2]*y[t-3]*u[t-2]*(y[t-3] - 1) + u[t-1])/(1 + y[t-2]^2 + y[t-3]^2)",
    "exponential": "(0.8 - 0.5*exp(-y[t-1]^2))*y[t-1] - (0.3 + 0.9*exp(-y[t-1]^2))*y[t-2]"
    " + u[t-1] + 0.2*u[t-2] + 0.1*u[t-1]*u[t-2]",
    "saturated input": "0.9*y[t-1] - 0.4*y[t-2] + tanh(3*u[t-4])",
    "sine of the past": "0.8*sin(2*y[t-1]) - 0.3*y[t-3] + u[t-2] + 0.5*u[t-3]^2",
}

HELD_OUT = {
    "slow, late": "0.95*y[t-1] + 0.3*u[t-4]",
    "non-minimum phase": "1.2*y[t-1] - 0.5*y[t-2] - 0.5*u[t-2] + u[t-3]",
    "long input": "-0.5*y[t-1] + u[t-1] + 0.8*u[t-2] + 0.6*u[t-3] + 0.5*u[t-4]",
    "fourth order, full": "0.7*y[t-1] - 0.5*y[t-2] + 0.4*y[t-3] - 0.35*y[t-4] + u[t-1] - 0.5*u[t-3]",
    "square of the input": "0.6*y[t-1] - 0.3*y[t-2] + u[t-3]^2",
    "product of inputs": "0.4*y[t-1] + u[t-1]*u[t-3] + 0.5*u[t-2]",
    "saturated state": "tanh(1.2*y[t-1] - 0.8*y[t-2] + 1.5*u[t-2])",
    "kinked": "0.6*abs(y[t-1]) - 0.4*y[t-2] + u[t] - 0.5*abs(u[t-1])",
    "polynomial": "0.5*y[t-1] - 0.15*y[t-2]^2 + 0.8*u[t-2] + 0.4*u[t-3]*y[t-1]",
    "cosine gain": "0.7*cos(2*y[t-2])*y[t-1] + sin(3*u[t-1])",
    "cubic input": "1.1*y[t-1] - 0.6*y[t-2] + 0.3*y[t-3] + u[t-2]^3 + 0.6*u[t-3]^3",
    "divided": "(0.6*y[t-1] + u[t-3])/(1 + 0.8*y[t-2]^2)",
}
