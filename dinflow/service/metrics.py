"""The service's figures, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from dinflow.service.follower import Follower

SECONDS = (0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self, follower: Follower) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.seconds = Histogram(
            "dinflow_request_seconds", "Time to answer.", ["path", "status"], buckets=SECONDS, registry=own
        )
        self.impressions = Counter("dinflow_impressions", "Items that were recommended.", registry=own)
        self.clicks = Counter("dinflow_clicks", "Clicks that were recorded.", registry=own)
        self.events = Counter("dinflow_events", "Events that were posted.", registry=own)
        self.minor_updates = Counter("dinflow_minor_updates", "Duels that DRN's explorer won.", registry=own)
        Gauge("dinflow_model_version", "The version being served, or 0 for a rule.", registry=own).set_function(
            lambda: model.version.version if (model := follower.model) else 0
        )
        Gauge("dinflow_model_age_seconds", "The age of the version being served.", registry=own).set_function(
            lambda: age.days * 86_400 if (age := follower.age) else 0
        )
        Gauge("dinflow_problems", "What /health reports.", registry=own).set_function(lambda: len(follower.problems))
