//! Minimum and maximum that give the same bits everywhere. The standard ones may return either of two zeros.

pub fn min(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

pub fn max(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

pub fn clamp(value: f64, low: f64, high: f64) -> f64 {
    min(max(value, low), high)
}
