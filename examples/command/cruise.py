"""A cruise controller on a hill, as a program: cruise.py INPUT.csv OUTPUT.csv."""

import csv
import sys

STEP, TARGET = 0.1, 25.0

with (
    open(sys.argv[1], newline="", encoding="utf-8") as inputs,
    open(sys.argv[2], "w", newline="", encoding="utf-8") as outputs,
):
    writer = csv.writer(outputs)
    writer.writerow(["time", "speed"])
    speed, integral = TARGET, 0.0
    for row in csv.DictReader(inputs):
        writer.writerow([row["time"], speed])
        error = TARGET - speed
        integral += STEP * error  # it winds up while the engine is at its limit
        force = min(max(800 * error + 200 * integral, -1500), 1000)
        speed += STEP * (force / float(row["mass"]) - 9.81 * float(row["slope"]))
