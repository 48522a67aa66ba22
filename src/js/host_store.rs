//! A store that JavaScript implements: an R2 binding, or memory.

use super::channel::perform_with;
use super::input::{Answer, StoreReply};
use super::output::Effect;
use crate::base::error::Error;
use crate::base::host::{BoxFuture, Host};
use crate::store::{
    Action, Backend, Capabilities, Condition, Entry, Fault, Object, Page, Progress, Quirks, REMOTE_CLOCK_SLACK_MS,
    Reply,
};

pub(super) struct HostStore {
    pub(super) is_r2: bool,
}

async fn call(key: String, action: &Action<'_>, progress: &Progress) -> Result<Reply, Fault> {
    let version = |condition| match condition {
        Condition::Matches { version, .. } => Some(String::from(version.clone())),
        _ => None,
    };
    let effect = match *action {
        Action::Get { limit, opaque } => Effect::Get { key, limit, keep: opaque, unless_version: None },
        Action::GetIfChanged { limit, version } => {
            Effect::Get { key, limit, keep: false, unless_version: Some(version.clone().into()) }
        }
        Action::Head | Action::Tags => Effect::Head { key },
        Action::Put { body, headers, condition } => Effect::Put {
            key,
            body: body.into(),
            headers: headers.clone().into(),
            if_absent: matches!(condition, Condition::Absent),
            if_version: version(condition),
        },
        Action::Delete { condition } => Effect::Delete { key, if_version: version(condition) },
        Action::List { cursor } => Effect::List { prefix: key, cursor: cursor.map(str::to_owned) },
        Action::Copy { .. } => return Err(Fault::Fatal(Error::invalid("This store cannot copy."))),
    };
    let (answer, body) = perform_with(effect, Some(progress.clone())).await;
    let StoreReply { now, unproven, version, modified, headers, unchanged, entries, cursor } = match answer {
        Answer::Store(reply) => *reply,
        Answer::PreconditionFailed => return Err(Fault::PreconditionFailed),
        Answer::Throttled => return Err(Fault::Throttled),
        Answer::TooLarge => return Err(Fault::TooLarge),
        other => return Err(Fault::of(other.into_error())),
    };
    let object = version.filter(|version| !version.is_empty()).map(|version| Object {
        version: version.into(),
        body: body.unwrap_or_default(),
        headers: headers.into(),
        modified,
    });
    let entries = entries.into_iter().map(|(key, size)| Entry { key, size }).collect();
    Ok(Reply { object, unchanged, now, unproven, page: Page { entries, cursor }, expiring: false })
}

impl Backend for HostStore {
    fn call<'a>(
        &'a self,
        key: &'a str,
        action: &'a Action<'a>,
        _: &'a dyn Host,
        _: &'a Quirks,
        progress: &'a Progress,
    ) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(call(key.to_owned(), action, progress))
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            trusted: true,
            one_write_a_second: self.is_r2,
            conditional_copy: Some(false),
            conditional_delete: Some(!self.is_r2),
            clock_slack_ms: if self.is_r2 { REMOTE_CLOCK_SLACK_MS } else { 0 },
            ..Capabilities::default()
        }
    }
}
