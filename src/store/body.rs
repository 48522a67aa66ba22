//! An object's bytes, wherever they are kept.

use crate::base::digest::sha256;
use crate::base::error::{Error, Result, quoted};
#[cfg(feature = "js")]
use crate::base::host::{BoxFuture, MaybeSend, MaybeSync};
use bytes::Bytes;
#[cfg(feature = "js")]
use std::sync::Arc;

pub(crate) const MAX_OBJECT_BYTES: usize = 64 * 1024 * 1024;

/// Cheap to clone.
#[derive(Clone)]
pub(crate) enum Body {
    Bytes(Bytes),
    /// Kept by JavaScript, because wasm memory never shrinks.
    #[cfg(feature = "js")]
    Host(Arc<dyn HostBody>),
}

#[cfg(feature = "js")]
pub(crate) trait HostBody: MaybeSend + MaybeSync {
    fn id(&self) -> u32;
    fn size(&self) -> usize;
    fn sha256(&self) -> BoxFuture<'_, Result<[u8; 32]>>;
}

impl Body {
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            #[cfg(feature = "js")]
            Self::Host(body) => body.size(),
        }
    }

    pub(crate) fn check_size(&self, key: &str) -> Result<()> {
        let size = self.size();
        let problem = || format!("The body of {} is {size} bytes, and the limit is 64 MiB. Split it.", quoted(key));
        if size <= MAX_OBJECT_BYTES { Ok(()) } else { Err(Error::invalid(problem()).about(key)) }
    }

    /// `None` if the host keeps them.
    pub(crate) fn bytes(&self) -> Option<&Bytes> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            #[cfg(feature = "js")]
            Self::Host(_) => None,
        }
    }

    pub(crate) async fn sha256(&self) -> Result<[u8; 32]> {
        match self {
            Self::Bytes(bytes) => Ok(sha256(bytes)),
            #[cfg(feature = "js")]
            Self::Host(body) => body.sha256().await,
        }
    }
}

impl Default for Body {
    fn default() -> Self {
        Self::Bytes(Bytes::new())
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes.into())
    }
}
