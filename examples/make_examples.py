"""Writes the example tables again: `python examples/make_examples.py`. It needs statsmodels."""

from pathlib import Path

import numpy as np
from statsmodels.datasets import sunspots

HERE = Path(__file__).parent


def heater(rows: int, seed: int) -> str:
    """A heater that saturates, a dead time of two steps, a second-order lag, and a noisy thermometer."""
    random = np.random.default_rng(seed)
    power = np.repeat(random.uniform(0, 100, rows), random.integers(1, 12, rows))[: rows + 50].round()
    rise = np.zeros(rows + 50)
    for t in range(2, len(rise)):
        rise[t] = 1.3 * rise[t - 1] - 0.45 * rise[t - 2] + 6 * np.tanh(power[t - 2] / 60)
    temperature = 20 + rise + random.normal(0, 0.1, len(rise))
    lines = [
        f"{t},{u:.0f},{y:.2f}" for t, (u, y) in enumerate(zip(power[50:], temperature[50:], strict=True))
    ]
    return "\n".join(["# Simulated data: see make_examples.py", "time,power,temperature", *lines, ""])


def houses(rows: int, seed: int) -> str:
    """Prices that rise with the area, fall with age for 30 years, and differ by town. Some ages are gaps."""
    random = np.random.default_rng(seed)
    area = random.uniform(45, 190, rows).round()
    age = random.uniform(0, 80, rows).round()
    town = random.choice(["Ely", "Rye", "Wells"], rows)
    door = random.integers(1, 120, rows)
    log_price = 11.6 + 0.008 * area - 0.01 * np.minimum(age, 30) + 0.25 * (town == "Rye")
    price = np.exp(log_price + random.normal(0, 0.1, rows)).round(-2)
    ages = np.where(random.random(rows) < 0.05, "", age.astype(int).astype(str))
    lines = [
        f"{a:.0f},{b},{c},{d},{e:.0f}" for a, b, c, d, e in zip(area, ages, town, door, price, strict=True)
    ]
    return "\n".join(["# Simulated data: see make_examples.py", "area,age,town,door,price", *lines, ""])


def main() -> None:
    (HERE / "simulated_houses.csv").write_text(houses(400, seed=0))
    (HERE / "simulated_heater.csv").write_text(heater(600, seed=1))
    (HERE / "simulated_heater_next_day.csv").write_text(heater(300, seed=2))
    lines = [f"{year:.0f},{count:g}" for year, count in sunspots.load_pandas().data.to_numpy()]
    credit = "# Yearly sunspot numbers. Public domain: National Geophysical Data Center, through statsmodels"
    (HERE / "sunspots.csv").write_text("\n".join([credit, "year,sunspots", *lines, ""]))


if __name__ == "__main__":
    main()
