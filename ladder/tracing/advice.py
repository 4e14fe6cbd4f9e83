"""Lines whose traffic is well above what their bytes need."""

from ladder.tracing.counts import Counts, Launch
from ladder.tracing.results import Fault


def advise(launches: list[Launch]) -> list[Fault]:
    advice = []
    everything = Counts(tuple(i for launch in launches for i in launch.instructions))
    for line in everything.lines:
        for access, traffic in line.by_access().items():
            wasted = traffic.sectors - traffic.fewest_sectors
            # An offset or a short row wastes a sector at each end, which is not worth advice.
            if wasted >= max(0.75 * traffic.fewest_sectors, 2 * traffic.requests):
                message = (
                    f"each warp's {access} here moves {traffic.sectors_per_request:.1f} sectors "
                    f"where {traffic.fewest_sectors / traffic.requests:.1f} would hold its bytes. "
                    "Give neighbouring threads neighbouring addresses."
                )
                advice.append(Fault("uncoalesced", message, line.place))
            if traffic.bank_conflicts >= traffic.requests / 2:
                message = (
                    f"each warp's {access} here takes "
                    f"{traffic.bank_conflicts / traffic.requests:.1f} extra passes, because its "
                    "lanes want different words of one bank. Pad the rows, or change the order."
                )
                advice.append(Fault("bank-conflicts", message, line.place))
    return advice
