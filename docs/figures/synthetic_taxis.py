"""Real and synthetic taxi rides side by side. MIXTREES_DATA names the folder of public data."""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from pgm_mixtrees import synthesize

source = Path(os.environ["MIXTREES_DATA"], "mixed", "taxis.csv.gz")
real = pd.read_csv(source, parse_dates=["pickup", "dropoff"])
tables = {"real": real, "synthetic": synthesize(real, random_state=0)}
for table in tables.values():
    table["hour"] = table["pickup"].dt.hour
    table["minutes"] = (table["dropoff"] - table["pickup"]).dt.total_seconds() / 60

figure, axes = plt.subplots(3, 4, figsize=(12, 8), layout="constrained")
histograms = {"hour": np.arange(25), "distance": 0.25 * np.arange(49), "tip": 0.25 * np.arange(41)}
histograms["fare"] = np.arange(61)
pairs = [("distance", "minutes"), ("distance", "fare"), ("fare", "tip"), ("fare", "total")]
for row, (label, table) in enumerate(tables.items(), 1):
    colour = f"C{row - 1}"
    for ax, (name, bins) in zip(axes[0], histograms.items()):
        ax.hist(table[name], bins, histtype="step", color=colour, label=label)
        ax.set_xlabel(name)
    for ax, (x, y) in zip(axes[row], pairs):
        ax.scatter(table[x], table[y], 3, colour, alpha=0.3, linewidths=0)
        ax.set(xlabel=x, ylabel=y, title=label)
        ax.set(xlim=(0, real[x].quantile(0.998)), ylim=(-1, real[y].quantile(0.998)))
axes[0, 1].legend(frameon=False)
figure.savefig(Path(__file__).parents[1] / "images" / "synthetic-taxis.png", dpi=80)
