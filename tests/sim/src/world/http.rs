//! S3's requests and responses, as a server sees them.

use super::Process;
use bucket_lease::HttpRequest;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use std::fmt;
use time::UtcDateTime;

pub(super) const BUCKET: &str = "simulated";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Condition {
    #[default]
    None,
    Absent,
    /// The ETag, without quotes.
    Matches(String),
}

#[derive(Default)]
pub struct Request {
    /// Its place among all requests.
    pub number: u64,
    pub sender: Process,
    /// See [`begin_call`](super::begin_call).
    pub call: u64,
    /// The network delivers it twice.
    pub doubled: bool,
    pub method: &'static str,
    /// In a listing, the prefix.
    pub key: String,
    pub listing: bool,
    pub condition: Condition,
    pub copy_from: Option<String>,
    pub body: Bytes,
    /// The version that its writer chose, on a store that makes none.
    pub(super) version: Option<String>,
    /// The date that its writer gave it, on a store that keeps none, in epoch ms.
    pub dated: Option<u64>,
    pub(super) cursor: Option<String>,
    pub(super) headers: Vec<(String, String)>,
}

pub(super) fn find<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn key_in(path: &str) -> String {
    decoded(path.strip_prefix(BUCKET).unwrap_or(path).trim_start_matches('/'))
}

impl Request {
    pub(super) fn parse(sender: Process, http: HttpRequest) -> Self {
        let target = http.url.splitn(4, '/').nth(3).unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let parameter = |name| query.split('&').find_map(|pair| pair.strip_prefix(name)).map(decoded);
        let condition = http.headers.iter().find_map(|(name, value)| match name.as_str() {
            "if-none-match" | "cf-copy-destination-if-none-match" if http.method != "GET" => Some(Condition::Absent),
            "if-match" | "cf-copy-destination-if-match" => Some(Condition::Matches(value.trim_matches('"').to_owned())),
            _ => None,
        });
        Self {
            sender,
            method: http.method,
            key: parameter("prefix=").unwrap_or_else(|| key_in(path)),
            listing: parameter("prefix=").is_some(),
            condition: condition.unwrap_or_default(),
            copy_from: find(&http.headers, "x-amz-copy-source").map(|source| key_in(source.trim_start_matches('/'))),
            body: http.body(),
            cursor: parameter("continuation-token="),
            headers: http.headers,
            ..Self::default()
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        find(&self.headers, name)
    }

    /// A write of `key`, other than the copy of nothing by which a commit tries its rights.
    pub fn writes(&self, key: &str) -> bool {
        let probes = self.header("x-amz-copy-source").is_some_and(|source| source.ends_with("/probe/nothing"));
        self.is_put() && self.key == key && !probes
    }

    /// A put or a copy.
    pub fn is_put(&self) -> bool {
        self.method == "PUT"
    }

    /// From `20130524T000000Z`, in epoch ms.
    pub(super) fn signed_at(&self) -> Option<u64> {
        let text = self.header("x-amz-date")?;
        let pair = |at: usize| text.get(at..at + 2)?.parse::<u8>().ok();
        let date = time::Date::from_calendar_date(text.get(..4)?.parse().ok()?, pair(4)?.try_into().ok()?, pair(6)?);
        let moment = date.ok()?.with_hms(pair(9)?, pair(11)?, pair(13)?).ok()?;
        Some(moment.as_utc().unix_timestamp().unsigned_abs() * 1000)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.listing { "LIST" } else { self.method }, self.key)?;
        if let Some(source) = &self.copy_from {
            write!(f, " from {source}")?;
        }
        match &self.condition {
            Condition::None => Ok(()),
            Condition::Absent => write!(f, " if absent"),
            Condition::Matches(etag) => write!(f, " if {etag:.6}"),
        }
    }
}

pub struct Response {
    pub status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub body: Bytes,
    /// These three are for dialects, which write the body again.
    pub(super) code: &'static str,
    pub(super) page: Option<Page>,
    pub(super) dated: Option<u64>,
}

pub(super) struct Page {
    pub(super) entries: Vec<(String, Listed)>,
    /// The first key of the next page.
    pub(super) next: Option<String>,
}

pub(super) struct Listed {
    pub(super) size: usize,
    pub(super) modified_ms: u64,
    pub(super) dated: Option<u64>,
}

impl Response {
    /// The keys in a listing's page.
    pub fn listed(&self) -> impl Iterator<Item = &str> {
        self.page.iter().flat_map(|page| &page.entries).map(|(key, _)| key.as_str())
    }

    pub(super) fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self { status, headers: Vec::with_capacity(8), body: body.into(), code: "", page: None, dated: None }
    }

    pub(super) fn error(status: u16, code: &'static str) -> Self {
        Self { code, ..Self::new(status, format!("<Error><Code>{code}</Code><Message>Simulated.</Message></Error>")) }
    }

    /// An injected one. Proxies give no document.
    pub(super) fn failure(status: u16) -> Self {
        match status {
            403 => Self::error(status, "AccessDenied"),
            409 => Self::error(status, "ConditionalRequestConflict"),
            429 => Self::error(status, "TooManyRequests"),
            500 => Self::error(status, "InternalError"),
            503 => Self::error(status, "SlowDown"),
            _ => Self::new(status, Bytes::new()),
        }
    }

    pub(super) fn with(mut self, name: &str, value: String) -> Self {
        self.headers.push((name.to_owned(), value));
        self
    }

    /// Without `W/` and quotes.
    pub fn etag(&self) -> Option<&str> {
        find(&self.headers, "etag").map(|etag| etag.trim_start_matches("W/").trim_matches('"'))
    }
}

fn whole_second(epoch_ms: u64) -> UtcDateTime {
    UtcDateTime::from_unix_timestamp((epoch_ms / 1000).cast_signed()).expect("simulated times are in range")
}

pub(super) fn http_date(epoch_ms: u64) -> String {
    let at = whole_second(epoch_ms);
    let (weekday, month, (hour, minute, second)) = (at.weekday(), at.month(), at.as_hms());
    format!("{weekday:.3}, {:02} {month:.3} {} {hour:02}:{minute:02}:{second:02} GMT", at.day(), at.year())
}

pub(super) fn iso_date(epoch_ms: u64) -> String {
    let at = whole_second(epoch_ms);
    let (hour, minute, second) = at.as_hms();
    format!("{}-{:02}-{:02}T{hour:02}:{minute:02}:{second:02}Z", at.year(), u8::from(at.month()), at.day())
}
