"""What ``/metrics`` reports."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)
_BLOCK_SIZES = (1, 2, 4, 8, 16, 32, 64)


class Metrics:
    """One server's figures, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter(
            "tvdiff_requests", "Requests, by route and status.", ["route", "status"], registry=own
        )
        self.seconds = Histogram(
            "tvdiff_request_seconds",
            "The time to an answer, waiting included.",
            ["route"],
            buckets=_SECONDS,
            registry=own,
        )
        self.answers = Counter(
            "tvdiff_answers", "Lists, by what scored them.", ["source"], registry=own
        )
        self.block_size = Histogram(
            "tvdiff_block_size", "Requests scored together.", buckets=_BLOCK_SIZES, registry=own
        )
        self.waiting = Gauge("tvdiff_waiting", "Requests in the queue.", registry=own)
        self.switches = Counter("tvdiff_run_switches", "Switches to another run.", registry=own)
        self.refused = Gauge(
            "tvdiff_run_refused", "1 while the path leads to a run that is refused.", registry=own
        )
        self.lists_refused = Gauge(
            "tvdiff_lists_refused", "The allow and deny files that are refused.", registry=own
        )
