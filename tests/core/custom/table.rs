//! A store written on the public trait alone, which can be given one flaw.

use crate::world::{START_MS, elapsed_ms};
use bucket_lease::custom::{Bytes, Capabilities, Condition, CustomStore, StoreError};
use bucket_lease::custom::{DeleteRequest, GetReply, GetRequest, ListReply, ListRequest, PutRequest};
use bucket_lease::{Error, ErrorCode, ObjectHeaders};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

pub(super) const PAGE_KEYS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(dead_code, reason = "which flaws are used depends on the features")]
pub(super) enum Flaw {
    IgnoresAbsent,
    IgnoresVersion,
    ComparesItsOwnRead,
    FailsOnConflict,
    AppliesRefusedWrites,
    RejectsWritesThatLanded,
    ChecksThenCreates,
    ChecksThenReplaces,
    BlocksBetweenCheckAndWrite,
    LocksOnlyItsOwnProcess,
    KeepsItsLockWhenDropped,
    CachesReads,
    ReadsFromALaggingReplica,
    ReadsVersionAfterBody,
    CallsEverythingUnchanged,
    CallsAnythingUnchanged,
    QuotesVersionsOnReads,
    GivesNoVersion,
    VersionsBySecond,
    CountsVersionsFromOne,
    CutsLongBodies,
    StoresText,
    DropsMetadata,
    DropsEncoding,
    MergesHeaders,
    FoldsCase,
    CutsLongKeys,
    DecodesKeys,
    IgnoresDeletes,
    FailsToDeleteAbsentKeys,
    DeletesByPrefix,
    IgnoresDeleteConditions,
    ListsOnePage,
    RepeatsAKeyAcrossPages,
    ListsOneLevel,
    ListsEverything,
    ListsLate,
    ListsNoSizes,
    KeepsTheFirstWritesTime,
    CutsTimesToSeconds,
    ReadsAClockThatIsAhead,
    CountsInSeconds,
    StopsItsClock,
    DatesKeysAtTheEpoch,
    Hangs,
    // These two are allowed.
    Throttles,
    LosesReplies,
}
use Flaw::*;

#[derive(Clone)]
struct Row {
    version: String,
    body: Bytes,
    headers: ObjectHeaders,
    created_ms: u64,
    modified_ms: u64,
    earlier: Option<Box<Row>>,
}

#[derive(Default)]
pub(super) struct Contents {
    rows: BTreeMap<String, Row>,
    writes: u64,
    /// Every write fails like this.
    pub(super) failure: Option<StoreError>,
    pub(super) delete_versions: Vec<Option<String>>,
}

/// What one process keeps to itself.
#[derive(Default)]
struct Process {
    cache: BTreeMap<String, Option<Row>>,
    locked: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Table {
    contents: Arc<Mutex<Contents>>,
    process: Arc<Mutex<Process>>,
    stated: Capabilities,
    flaw: Option<Flaw>,
}

pub(super) fn everything() -> Capabilities {
    Capabilities::new().objects().conditional_deletes().clock(Duration::ZERO)
}

fn now_ms() -> u64 {
    START_MS + elapsed_ms()
}

/// Lets other tasks run, as a trip over the network would.
async fn round_trip() {
    let mut waited = false;
    let once = |cx: &mut std::task::Context<'_>| {
        cx.waker().wake_by_ref();
        if std::mem::replace(&mut waited, true) { Poll::Ready(()) } else { Poll::Pending }
    };
    poll_fn(once).await;
}

impl Table {
    pub(super) fn new(stated: Capabilities, flaw: impl Into<Option<Flaw>>) -> Self {
        Self { contents: Arc::default(), process: Arc::default(), stated, flaw: flaw.into() }
    }

    pub(super) fn reopened(&self) -> Self {
        Self { process: Arc::default(), ..self.clone() }
    }

    pub(super) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }

    pub(super) fn keys(&self) -> Vec<String> {
        self.contents().rows.keys().cloned().collect()
    }

    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    fn stored_key(&self, key: &str) -> String {
        match self.flaw {
            Some(FoldsCase) => key.to_lowercase(),
            Some(CutsLongKeys) => key.chars().take(255).collect(),
            Some(DecodesKeys) => key.replace("%20", " "),
            _ => key.to_owned(),
        }
    }

    fn row(&self, key: &str) -> Option<Row> {
        self.contents().rows.get(key).cloned()
    }

    fn holds(&self, key: &str, condition: Condition<'_>) -> bool {
        match condition {
            Condition::Always => true,
            Condition::Absent => self.has(IgnoresAbsent) || self.row(key).is_none(),
            Condition::Matches(version) => {
                self.has(IgnoresVersion) || self.row(key).is_some_and(|row| row.version == version.trim_matches('"'))
            }
        }
    }

    fn write(&self, key: &str, request: &PutRequest<'_>) -> String {
        let mut contents = self.contents();
        contents.writes += 1;
        let earlier = contents.rows.remove(key).map(|row| Box::new(Row { earlier: None, ..row }));
        let version = match self.flaw {
            Some(GivesNoVersion) => String::new(),
            Some(VersionsBySecond) => format!("{}-{}", now_ms() / 1000, request.body.len()),
            Some(CountsVersionsFromOne) => {
                earlier.as_ref().map_or(1, |row| row.version.parse::<u64>().unwrap() + 1).to_string()
            }
            _ => contents.writes.to_string(),
        };
        let body = match self.flaw {
            Some(CutsLongBodies) => request.body.slice(..request.body.len().min(65_535)),
            Some(StoresText) => String::from_utf8_lossy(&request.body).into_owned().into(),
            _ => request.body.clone(),
        };
        let mut headers = request.headers.clone();
        match (self.flaw, &earlier) {
            (Some(DropsMetadata), _) => headers.metadata.clear(),
            (Some(DropsEncoding), _) => headers.content_encoding = None,
            (Some(MergesHeaders), Some(row)) if headers.metadata.is_empty() => {
                headers.metadata = row.headers.metadata.clone()
            }
            _ => {}
        }
        let created_ms = earlier.as_ref().map_or(now_ms(), |row| row.created_ms);
        let row = Row { version: version.clone(), body, headers, created_ms, modified_ms: now_ms(), earlier };
        self.process.lock().unwrap().cache.insert(key.to_owned(), Some(row.clone()));
        contents.rows.insert(key.to_owned(), row);
        version
    }

    async fn lock(&self, key: &str) -> Result<(), StoreError> {
        for _ in 0..100 {
            if !self.process.lock().unwrap().locked.iter().any(|other| other == key) {
                self.process.lock().unwrap().locked.push(key.to_owned());
                return Ok(());
            }
            round_trip().await;
        }
        Err(StoreError::transient("the key is locked"))
    }

    fn times(&self, row: Option<&Row>) -> (u64, u64) {
        let modified_ms =
            row.map_or(0, |row| if self.has(KeepsTheFirstWritesTime) { row.created_ms } else { row.modified_ms });
        match self.flaw {
            Some(CutsTimesToSeconds) => ((now_ms() + 700) / 1000 * 1000, (modified_ms + 700) / 1000 * 1000),
            Some(ReadsAClockThatIsAhead) => (now_ms() + 300, modified_ms),
            Some(CountsInSeconds) => (now_ms() / 1000, modified_ms / 1000),
            Some(StopsItsClock) => (START_MS, START_MS),
            Some(DatesKeysAtTheEpoch) => (now_ms(), 0),
            _ => (now_ms(), modified_ms),
        }
    }
}

impl CustomStore for Table {
    async fn get(&self, request: GetRequest<'_>) -> Result<GetReply, StoreError> {
        let key = self.stored_key(request.key);
        let mut row = self.row(&key);
        match self.flaw {
            Some(Hangs) => std::future::pending().await,
            Some(CachesReads) => row = self.process.lock().unwrap().cache.entry(key).or_insert(row).clone(),
            Some(ReadsFromALaggingReplica) if row.as_ref().is_some_and(|row| row.modified_ms + 5 > now_ms()) => {
                row = row.and_then(|row| row.earlier).map(|row| *row);
            }
            Some(ReadsVersionAfterBody) => {
                round_trip().await;
                row = row.zip(self.row(&key)).map(|(old, new)| Row { version: new.version, ..old });
            }
            _ => {}
        }
        let (now_ms, modified_ms) = self.times(row.as_ref());
        let Some(Row { version, body, headers, .. }) = row else { return Ok(GetReply::absent().now_ms(now_ms)) };
        let reply = match (self.flaw, request.known_version) {
            (Some(CallsAnythingUnchanged), _) | (Some(CallsEverythingUnchanged), Some(_)) => GetReply::unchanged(),
            (_, Some(known)) if known == version => GetReply::unchanged(),
            (Some(QuotesVersionsOnReads), _) => GetReply::found(format!("\"{version}\""), body),
            _ => GetReply::found(version, body),
        };
        Ok(reply.headers(headers).now_ms(now_ms).modified_ms(modified_ms))
    }

    async fn put(&self, request: PutRequest<'_>) -> Result<String, StoreError> {
        let (key, condition) = (self.stored_key(request.key), request.condition);
        self.contents().failure.clone().map_or(Ok(()), Err)?;
        if self.has(Throttles) && self.row(&key).is_some_and(|row| now_ms() < row.modified_ms + 1000) {
            return Err(StoreError::Throttled);
        }
        let own_read = self.row(&key).filter(|_| self.has(ComparesItsOwnRead)).map(|row| row.version);
        let condition =
            own_read.as_deref().filter(|_| condition != Condition::Absent).map_or(condition, Condition::Matches);
        let locks = self.has(LocksOnlyItsOwnProcess) || self.has(KeepsItsLockWhenDropped);
        if locks {
            self.lock(&key).await?;
        }
        if !self.has(LocksOnlyItsOwnProcess) && !self.has(BlocksBetweenCheckAndWrite) {
            round_trip().await;
        }
        let holds = self.holds(&key, condition);
        if self.has(BlocksBetweenCheckAndWrite) && key.contains("racing-creates") {
            #[allow(clippy::disallowed_methods, reason = "this is the flaw")]
            std::thread::sleep(Duration::from_millis(100));
        }
        if let (Some(ChecksThenCreates), Condition::Absent)
        | (Some(ChecksThenReplaces), Condition::Matches(_))
        | (Some(LocksOnlyItsOwnProcess), _) = (self.flaw, condition)
        {
            round_trip().await;
        }
        let version = (holds || self.has(AppliesRefusedWrites)).then(|| self.write(&key, &request));
        self.process.lock().unwrap().locked.retain(|other| *other != key);
        match (self.flaw, self.contents().writes % 5) {
            (Some(LosesReplies), 0) if holds => Err(StoreError::transient("timed out")),
            (Some(RejectsWritesThatLanded), 0) => {
                Err(StoreError::Rejected(Error::new(ErrorCode::Unavailable, "timed out")))
            }
            (Some(FailsOnConflict), _) if !holds => Err(StoreError::transient("duplicate key")),
            _ => version.filter(|_| holds).ok_or(StoreError::ConditionFailed),
        }
    }

    async fn delete(&self, request: DeleteRequest<'_>) -> Result<(), StoreError> {
        let key = self.stored_key(request.key);
        self.contents().delete_versions.push(request.version.map(str::to_owned));
        match (self.row(&key), request.version) {
            (None, _) if self.has(FailsToDeleteAbsentKeys) => return Err(StoreError::transient("no such key")),
            (Some(row), Some(version)) if row.version != version && !self.has(IgnoresDeleteConditions) => {
                return Err(StoreError::ConditionFailed);
            }
            _ if self.has(IgnoresDeletes) => {}
            _ if self.has(DeletesByPrefix) => self.contents().rows.retain(|other, _| !other.starts_with(&key)),
            _ => drop(self.contents().rows.remove(&key)),
        }
        Ok(())
    }

    async fn list(&self, request: ListRequest<'_>) -> Result<ListReply, StoreError> {
        let (prefix, contents) = (self.stored_key(request.prefix), self.contents());
        let listed = |(key, row): &(&String, &Row)| match (self.flaw, key.strip_prefix(&prefix)) {
            (Some(ListsEverything), _) => true,
            (Some(ListsOneLevel), Some(rest)) => !rest.contains('/'),
            (Some(ListsLate), Some(_)) => row.created_ms + 200 < now_ms(),
            (_, rest) => rest.is_some(),
        };
        let follows =
            |key: &str| request.cursor.is_none_or(|at| key > at || key == at && self.has(RepeatsAKeyAcrossPages));
        let size = |row: &Row| if self.has(ListsNoSizes) { 0 } else { row.body.len() as u64 };
        let rows = contents.rows.iter().filter(listed).filter(|(key, _)| follows(key));
        let page: Vec<_> = rows.take(PAGE_KEYS).map(|(key, row)| (key.clone(), size(row))).collect();
        Ok(match page.get(PAGE_KEYS - 1).cloned() {
            Some((last, _)) if !self.has(ListsOnePage) => ListReply::new(page).more(last),
            _ => ListReply::new(page),
        })
    }

    fn capabilities(&self) -> Capabilities {
        self.stated
    }
}
