//! The core through its public API, with no features and no tokio: on virtual time, against a scripted bucket.
//!
//! Most tests spell out one schedule. `./dev mutants` relies on them to notice when a safety rule is removed.

mod api;
#[cfg(all(feature = "azure", feature = "dynamodb", feature = "gcs"))]
mod azure;
mod cleanup;
mod commits;
mod custom;
#[cfg(all(feature = "azure", feature = "dynamodb", feature = "gcs"))]
mod dynamodb;
mod election;
mod expiry;
mod failures;
mod faults;
mod fixtures;
mod formats;
#[cfg(all(feature = "azure", feature = "dynamodb", feature = "gcs"))]
mod gcs;
mod habits;
mod handles;
mod lifetimes;
mod limits;
mod locks;
mod objects;
mod owed;
mod queue;
mod races;
mod records;
mod removal;
mod reports;
mod schedules;
#[cfg(all(feature = "azure", feature = "dynamodb", feature = "gcs"))]
mod scripted;
mod send;
mod setbacks;
mod several;
mod sharing;
mod steps;
mod stores;
mod swap;
mod tasks;
mod throttling;
mod transfers;
mod updates;
mod world;
