//! Seeded property tests of keys and records.

mod names;
mod records;
