"""Print how many units of fixed work this machine completes in each tenth of a second. Usage: record_timings.py SECONDS"""

import sys
import time

INTERVAL_SECONDS = 0.1


def count_work_units(deadline: float) -> int:
    count = 0
    while time.perf_counter() < deadline:
        sum(range(2000))
        count += 1
    return count


if __name__ == "__main__":
    start = time.perf_counter()
    for index in range(round(float(sys.argv[1]) / INTERVAL_SECONDS)):
        print(count_work_units(start + (index + 1) * INTERVAL_SECONDS))
