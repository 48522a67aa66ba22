//! The store under test, behind a network that loses and repeats conditional writes.

use crate::store::{Condition, CopyRequest, DeleteRequest, GetRequest, ListRequest, PutRequest};
use crate::store::{CustomStore, GetReply, ListReply, Store, StoreError};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// `phase` chooses which fault comes first.
pub(super) fn lossy(store: Store, phase: usize) -> Store {
    Store { backend: Arc::new(Lossy { inner: store.clone(), writes: phase.into() }), ..store }
}

struct Lossy {
    inner: Store,
    writes: AtomicUsize,
}

impl CustomStore for Lossy {
    async fn put(&self, request: PutRequest<'_>) -> Result<String, StoreError> {
        let send = || self.inner.backend.put(request.clone());
        match (request.condition != Condition::Always).then(|| self.writes.fetch_add(1, Relaxed) % 4) {
            Some(0) => {
                let _ = send().await;
                Err(StoreError::transient("the test lost the reply"))
            }
            Some(1) => {
                let _ = send().await;
                send().await
            }
            Some(2) => Err(StoreError::transient("the test lost the request")),
            _ => send().await,
        }
    }

    async fn get(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        self.inner.backend.get(request).await
    }

    async fn delete(&self, request: DeleteRequest<'_>) -> Result<(), StoreError> {
        self.inner.backend.delete(request).await
    }

    async fn list(&self, request: ListRequest<'_>) -> Result<ListReply, StoreError> {
        self.inner.backend.list(request).await
    }

    async fn copy(&self, request: CopyRequest<'_>) -> Result<(), StoreError> {
        self.inner.backend.copy(request).await
    }

    async fn tags(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        self.inner.backend.tags(request).await
    }
}
