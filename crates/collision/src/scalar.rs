//! These `min`, `max` and `clamp` give the same bits on every platform. The standard ones may
//! return either `0.0` or `-0.0` when given both.

pub fn min(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

pub fn max(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

pub fn clamp(value: f64, low: f64, high: f64) -> f64 {
    min(max(value, low), high)
}
