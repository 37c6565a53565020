//! `Samples` is a histogram that can be written to a report, read back and merged.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{self as hdr, Serializer as _};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;

/// Twelve days in microseconds. It bounds a histogram's size.
const LARGEST: u64 = 1 << 40;
const DIGITS: u8 = 3;

/// Records whole numbers to three significant digits, and divides them by `PER_UNIT` for display.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Samples<const PER_UNIT: u32>(Histogram<u64>);

/// Recorded in microseconds.
pub(crate) type Millis = Samples<1000>;
/// Recorded in micrometres.
pub(crate) type Metres = Samples<1_000_000>;

impl<const PER_UNIT: u32> Default for Samples<PER_UNIT> {
    fn default() -> Self {
        Self(Histogram::new(DIGITS).expect("the precision is valid"))
    }
}

impl<const PER_UNIT: u32> Samples<PER_UNIT> {
    pub(crate) fn record(&mut self, value: u64) {
        self.record_many(value, 1);
    }

    pub(crate) fn record_many(&mut self, value: u64, count: u64) {
        if count > 0 {
            self.0
                .record_n(value.min(LARGEST), count)
                .expect("it grows as needed");
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("it grows as needed");
    }

    pub(crate) fn count(&self) -> u64 {
        self.0.len()
    }

    /// The value at `quantile`, or zero if there are no samples.
    pub(crate) fn at(&self, quantile: f64) -> f64 {
        if self.0.is_empty() {
            0.0
        } else {
            self.0.value_at_quantile(quantile) as f64 / f64::from(PER_UNIT)
        }
    }
}

/// The JSON form. Only `hdr` is used when it is read back.
#[derive(Deserialize, Serialize)]
struct Written {
    count: u64,
    p50: f64,
    p90: f64,
    p95: f64,
    p99: f64,
    p999: f64,
    max: f64,
    /// HdrHistogram's V2 encoding, in base64.
    hdr: String,
}

impl<const PER_UNIT: u32> Serialize for Samples<PER_UNIT> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [p50, p90, p95, p99, p999, max] =
            [0.5, 0.9, 0.95, 0.99, 0.999, 1.0].map(|at| self.at(at));
        let mut bytes = Vec::new();
        hdr::V2DeflateSerializer::new()
            .serialize(&self.0, &mut bytes)
            .map_err(serde::ser::Error::custom)?;
        Written {
            count: self.count(),
            p50,
            p90,
            p95,
            p99,
            p999,
            max,
            hdr: BASE64_STANDARD.encode(bytes),
        }
        .serialize(serializer)
    }
}

impl<'de, const PER_UNIT: u32> Deserialize<'de> for Samples<PER_UNIT> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD
            .decode(Written::deserialize(deserializer)?.hdr)
            .map_err(Error::custom)?;
        let read: Histogram<u64> = hdr::Deserializer::new()
            .deserialize(&mut &bytes[..])
            .map_err(Error::custom)?;
        let mut samples = Self::default();
        for step in read.iter_recorded() {
            samples.record_many(step.value_iterated_to(), step.count_at_value());
        }
        Ok(samples)
    }
}

impl<const PER_UNIT: u32> fmt::Display for Samples<PER_UNIT> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [p50, p99, max] = [0.5, 0.99, 1.0].map(|at| self.at(at));
        let digits = out.precision().unwrap_or(0);
        write!(
            out,
            "p50 {p50:.digits$}   p99 {p99:.digits$}   max {max:.digits$}"
        )
    }
}
