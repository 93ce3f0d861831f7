//! Counters in Prometheus's text format.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const OUTCOMES: [&str; 6] = ["allowed", "denied", "warned", "exempt", "error", "malformed"];
const BUCKETS: [f64; 8] = [0.000_25, 0.000_5, 0.001, 0.005, 0.025, 0.1, 1.0, f64::INFINITY];

#[derive(Default)]
pub struct Metrics {
    outcomes: [AtomicU64; OUTCOMES.len()],
    buckets: [AtomicU64; BUCKETS.len()],
    nanoseconds: AtomicU64,
}

impl Metrics {
    pub fn count(&self, outcome: &str, took: Duration) {
        let outcome =
            OUTCOMES.iter().zip(&self.outcomes).find(|(name, _)| **name == outcome).map(|(_, count)| count);
        let bucket = BUCKETS
            .iter()
            .zip(&self.buckets)
            .find(|(bound, _)| took.as_secs_f64() <= **bound)
            .map(|(_, count)| count);
        for count in outcome.into_iter().chain(bucket) {
            count.fetch_add(1, Relaxed);
        }
        self.nanoseconds.fetch_add(took.as_nanos() as u64, Relaxed);
    }

    pub fn render(&self, digest: &str) -> String {
        let mut text =
            format!("# TYPE envsieve_policy_info gauge\nenvsieve_policy_info{{digest=\"{digest}\"}} 1\n");
        text += "# TYPE envsieve_reviews_total counter\n";
        for (outcome, count) in OUTCOMES.iter().zip(&self.outcomes) {
            text += &format!("envsieve_reviews_total{{outcome=\"{outcome}\"}} {}\n", count.load(Relaxed));
        }
        text += "# TYPE envsieve_review_seconds histogram\n";
        let mut total = 0;
        for (bound, count) in BUCKETS.iter().zip(&self.buckets) {
            total += count.load(Relaxed);
            text += &format!(
                "envsieve_review_seconds_bucket{{le=\"{}\"}} {total}\n",
                bound.to_string().replace("inf", "+Inf")
            );
        }
        let seconds = Duration::from_nanos(self.nanoseconds.load(Relaxed)).as_secs_f64();
        text + &format!("envsieve_review_seconds_sum {seconds}\nenvsieve_review_seconds_count {total}\n")
    }
}
