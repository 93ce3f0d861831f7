//! What `/metrics` serves.

use std::time::Duration;

use envsieve::kubernetes::ReviewOutcome::{self, Allowed, Denied, Exempt, Warned};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

const BUCKETS: [f64; 7] = [0.000_25, 0.000_5, 0.001, 0.005, 0.025, 0.1, 1.0];

/// The outcome of a request that could not be judged or recorded.
pub const ERROR: &str = "error";
/// The outcome of a request that was not an AdmissionReview.
pub const MALFORMED: &str = "malformed";

type Labels = [(&'static str, &'static str); 1];

pub struct Metrics {
    registry: Registry,
    reviews: Family<Labels, Counter>,
    seconds: Histogram,
}

impl Metrics {
    pub fn new(digest: &str) -> Self {
        let policy = Family::<_, Gauge>::default();
        policy.get_or_create(&[("digest", digest.to_owned())]).set(1);
        // A series that starts at zero lets an alert see its first rise.
        let reviews = Family::<Labels, Counter>::default();
        let reviewed = [Allowed, Denied, Warned, Exempt].map(ReviewOutcome::as_str);
        for outcome in reviewed.into_iter().chain([ERROR, MALFORMED]) {
            reviews.get_or_create(&[("outcome", outcome)]).inc_by(0);
        }
        let seconds = Histogram::new(BUCKETS);

        let mut registry = Registry::with_prefix("envsieve");
        registry.register("policy_info", "The digest of the policy in force", policy);
        registry.register("reviews", "Admission reviews, by outcome", reviews.clone());
        registry.register("review_seconds", "The time that a review takes", seconds.clone());
        Self { registry, reviews, seconds }
    }

    pub fn count(&self, outcome: &'static str, took: Duration) {
        self.reviews.get_or_create(&[("outcome", outcome)]).inc();
        self.seconds.observe(took.as_secs_f64());
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("a String takes any text");
        text
    }
}
