//! How long a lock lasts.

use std::str::FromStr;
use std::time::Duration;

use envsieve::{Error, ErrorCode, Result};
use jiff::{SignedDuration, Span, SpanRelativeTo};

const LONGEST: SignedDuration = SignedDuration::from_hours(365 * 24);

/// How long a lock lasts, and how long an alert about a missing variable is not repeated: from a
/// second to a year, and an hour by default. It parses from seconds, or from text such as `30m` or `1d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct LockPeriod(pub(crate) SignedDuration);

impl Default for LockPeriod {
    fn default() -> Self {
        Self(SignedDuration::from_hours(1))
    }
}

impl LockPeriod {
    fn new(period: Option<SignedDuration>) -> Result<Self> {
        match period {
            Some(period) if period.as_secs() >= 1 && period <= LONGEST => {
                Ok(Self(SignedDuration::from_secs(period.as_secs())))
            }
            _ => Err(Error::new(ErrorCode::Usage, "a lock lasts from 1s to 365d, written as 90s, 30m or 2h")),
        }
    }
}

impl FromStr for LockPeriod {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(match text.parse() {
            Ok(seconds) => SignedDuration::try_from_secs_f64(seconds).ok(),
            Err(_) => {
                text.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours())).ok()
            }
        })
    }
}

impl TryFrom<String> for LockPeriod {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl TryFrom<Duration> for LockPeriod {
    type Error = Error;

    fn try_from(period: Duration) -> Result<Self> {
        Self::new(period.try_into().ok())
    }
}
