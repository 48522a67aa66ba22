//! The exports that the npm package drives.
//!
//! One instance serves many requests, any of which can vanish in the middle of an `await`. So JavaScript starts an
//! operation, performs the effects that it asks for, and resumes it with each answer. No JavaScript object is kept
//! between steps, and all that must outlive an operation is plain data in JavaScript.

mod acquire;
mod calls;
mod channel;
mod clients;
mod conformance;
mod handles;
mod host;
mod host_store;
mod input;
mod operations;
mod output;
mod probe;
mod settings;
mod state;
mod stores;
