"""Coverage of the intervals and false alarms of the paired test, in 1,000 simulated studies for each protocol.

Usage: python benchmarks/uncertainty.py
"""

import common  # noqa: F401 - it makes the tests' simulation importable
import simulation

for protocol in simulation.PROTOCOLS:
    coverage, false_alarms = simulation.rates(protocol, 1000)
    print(f"{protocol}: coverage {coverage:.1%}, equal recipes called different {false_alarms:.1%}")
