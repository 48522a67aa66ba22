//! `erase` and `sweep`.

use super::leases::Leases;
use crate::base::error::Result;
use crate::cleanup::erase::erase;
use crate::cleanup::sweep::{Cursor, Sweeper, Swept};
use crate::register::keys::Kind;

/// For [`Leases::sweep`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SweepOptions {
    starts_with: String,
    dry_run: bool,
}

impl SweepOptions {
    /// Sweeps every name.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sweeps only the names that start so.
    pub fn starts_with(self, start: impl Into<String>) -> Self {
        Self { starts_with: start.into(), ..self }
    }

    /// Counts, and deletes nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }
}

impl Leases {
    /// Removes all that users stored under the name, in the records of one kind or with `None` of all three. What has
    /// finished stays finished, and tokens still rise. False if there was nothing to remove.
    ///
    /// Fails with [`Busy`](crate::ErrorCode::Busy) while the name is held.
    pub async fn erase(&self, kind: impl Into<Option<Kind>>, name: &str) -> Result<bool> {
        self.report("erase", name).of(erase(&self.client, name, kind.into())).await.map_err(|error| error.about(name))
    }

    /// Deletes the records that hold nothing and have not been written for an hour, and what dead callers left.
    ///
    /// Fails with [`UnsafeStore`](crate::ErrorCode::UnsafeStore) where a delete cannot be conditional. It may be dropped
    /// at any point.
    pub async fn sweep(&self, options: SweepOptions) -> Result<Swept> {
        let sweeper = Sweeper { client: &self.client, starts_with: &options.starts_with, dry_run: options.dry_run };
        let call = async {
            let mut cursor = Cursor::default();
            while sweeper.page(&mut cursor).await? {}
            Ok(cursor.swept)
        };
        self.report("sweep", &options.starts_with).of(call).await
    }
}
