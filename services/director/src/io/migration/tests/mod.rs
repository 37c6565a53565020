//! These tests migrate the store in `tests/fixtures/format-1`. What they expect comes from the
//! calls in its `make.py`.

mod fixture;
mod upgrades;
mod values;
