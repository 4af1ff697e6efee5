"""The Prometheus metrics of one server."""

from __future__ import annotations

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"dialcoref_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"dialcoref_{name}", meaning, registry=registry)

        def histogram(name: str, meaning: str, label: str) -> Histogram:
            return Histogram(
                f"dialcoref_{name}", meaning, [label], registry=registry, buckets=_SECONDS
            )

        self.requests = counter("requests", "Requests answered.", "route", "method", "status")
        self.refusals = counter("refusals", "Requests refused, by problem type.", "reason")
        self.rewrites = counter("rewrites", "Turns rewritten or left alone.", "verdict", "kind")
        self.request_seconds = histogram("request_seconds", "Time to answer.", "route")
        self.stage_seconds = histogram("stage_seconds", "A dialogue's time, by stage.", "stage")
        self.queued_tokens = gauge("queue_tokens", "Subwords waiting for the model.")
        self.queued_requests = gauge("queue_requests", "Requests waiting for the model.")
        self.cache_hits = counter("cache_hits", "Dialogues that reused earlier work.")
        self.cache_misses = counter("cache_misses", "Dialogues read from their start.")
        self.reused_tokens = counter("cache_reused_tokens", "Subwords that the cache saved.")
        self.redis_up = gauge("redis_up", "1 if Redis answered this scrape.")
        self.active_jobs = gauge("jobs_active", "Jobs queued or running, on all servers.")
        self.queued_job_words = gauge("jobs_queued_words", "Words left in them.")
        self.workers = gauge("job_workers", "Live workers that run this server's model.")
        self.job_events = Gauge(
            "dialcoref_job_events",
            "Totals kept in Redis, for all servers.",
            ["event"],
            registry=registry,
        )
