//! What the client and its messages need to know of a store, apart from how to speak to it.

use crate::store::Capabilities;

/// What is fixed about one bucket, container or table.
pub(crate) struct Service {
    pub(crate) words: &'static Words,
    pub(crate) name: String,
    pub(crate) region: String,
    /// What to say if it does not exist, after its name.
    pub(crate) if_missing: String,
    pub(crate) capabilities: Capabilities,
    pub(crate) unused_version: &'static str,
}

/// The parts of messages that differ between services.
pub(crate) struct Words {
    /// As in "does not answer as S3 does".
    pub(crate) api: &'static str,
    /// What it calls a bucket.
    pub(crate) place: &'static str,
    /// What to check when the credentials are refused.
    pub(crate) credentials: &'static str,
    /// What to check when a request is refused for no known reason.
    pub(crate) settings: &'static str,
    /// Follows the message that a permission is lacking. Empty, or with a first space.
    pub(crate) granting: &'static str,
}
