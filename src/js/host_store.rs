//! A store that JavaScript implements: an R2 binding, memory, SQLite or a user's own. Each method is an effect of the same name.

use super::channel::{perform, perform_with};
use super::input::Answer;
use super::output::Effect;
use crate::base::error::Error;
use crate::store::{Capabilities, CustomStore, GetReply, ListReply, Object, StoreError};
use crate::store::{Condition, DeleteRequest, GetRequest, ListRequest, PutRequest};

pub(super) struct HostStore {
    pub(super) capabilities: Capabilities,
    /// What an exception means, by its message.
    pub(super) classify: fn(&str) -> StoreError,
}

impl HostStore {
    pub(super) fn new(capabilities: Capabilities) -> Self {
        Self { capabilities, classify: |why| StoreError::transient(why) }
    }

    fn failure(&self, answer: Answer) -> StoreError {
        match answer {
            Answer::ConditionFailed => StoreError::ConditionFailed,
            Answer::TooLarge => StoreError::TooLarge,
            Answer::Threw(message) => (self.classify)(&message),
            Answer::Lasting { code, message } => StoreError::Lasting(Error::new(code, message)),
            other => StoreError::of(other.into_error()),
        }
    }
}

impl CustomStore for HostStore {
    async fn get(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        let GetRequest { key, wants_body, limit, known_version, opaque: keep, this_try } = request;
        let known_version = known_version.map(Into::into);
        let effect = Effect::Get { key: key.into(), wants_body, limit, known_version, keep };
        let (answer, body) = perform_with(effect, None, Some(this_try.progress.clone())).await;
        let Answer::Found(found) = answer else { return Err(self.failure(answer)) };
        let (body, headers, modified) = (body.unwrap_or_default(), found.headers.into(), found.modified);
        let object = found.version.map(|version| Object { version: version.into(), body, headers, modified });
        let (unchanged, now, age_ms) = (found.unchanged, found.now, found.age_ms);
        Ok(GetReply { unchanged, now, age_ms, ..GetReply::of(object).unproven(found.unproven) })
    }

    async fn put(&self, request: PutRequest<'_>) -> Result<String, StoreError> {
        let effect = Effect::Put {
            key: request.key.into(),
            headers: request.headers.clone().into(),
            if_absent: request.condition == Condition::Absent,
            if_version: if let Condition::Matches(version) = request.condition { Some(version.into()) } else { None },
        };
        match perform_with(effect, Some(&request.payload()), None).await.0 {
            Answer::Written(version) => Ok(version),
            other => Err(self.failure(other)),
        }
    }

    async fn delete(&self, request: DeleteRequest<'_>) -> Result<(), StoreError> {
        match perform(Effect::Delete { key: request.key.into(), if_version: request.version.map(Into::into) }).await.0 {
            Answer::Deleted => Ok(()),
            other => Err(self.failure(other)),
        }
    }

    async fn list(&self, request: ListRequest<'_>) -> Result<ListReply, StoreError> {
        let effect = Effect::List { prefix: request.prefix.into(), cursor: request.cursor.map(Into::into) };
        match perform_with(effect, None, Some(request.this_try.progress.clone())).await.0 {
            Answer::Listed(entries, cursor, now) => Ok(ListReply { cursor, now, ..ListReply::dated(0, entries) }),
            other => Err(self.failure(other)),
        }
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }
}
