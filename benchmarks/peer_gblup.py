"""Time one package's REML GBLUP, in whichever interpreter has it: peer_gblup.py PACKAGE FOLDER REPEATS.

FOLDER holds X.npy and y.npy. The model is fitted to the lines that y covers, and predicts the rest.
"""

import sys
import time
from pathlib import Path

import numpy as np

package, folder, repeats = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy")
old, new = X[: len(y)], X[len(y) :]

if package == "janusx":
    from janusx.pyBLUP import BLUP

    old, new = np.ascontiguousarray(old.T), np.ascontiguousarray(new.T)  # its own layout, made off the clock

    def work():
        return BLUP(y[:, None], old, kinship=1).predict(new)
else:
    GBLUP = __import__(package).GBLUP

    def work():
        return GBLUP().fit(old, y).predict(new)


times = []
for _ in range(repeats):
    start = time.perf_counter()
    predicted = work()
    times.append(time.perf_counter() - start)
np.savez(folder / f"{package}.npz", seconds=min(times), predicted=np.ravel(predicted))
