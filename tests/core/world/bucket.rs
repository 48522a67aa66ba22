//! Enough of S3 for the library: conditions, copies, listings, ETags from content and dates in whole seconds.

use super::executor::{START_MS, elapsed_ms};
use bucket_lease::{HttpRequest, HttpResponse};
use bytes::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, UNIX_EPOCH};

pub(super) const ENDPOINT: &str = "https://store.test";
pub(super) const BUCKET: &str = "bucket";

pub(crate) type Headers = Vec<(String, String)>;

#[derive(Clone, Default)]
pub(crate) struct Bucket(Arc<Mutex<Contents>>);

#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) objects: BTreeMap<String, Object>,
    pub(crate) ahead_ms: u64,
    pub(crate) gives_no_time: bool,
    pub(crate) wants_bare_etags: bool,
    pub(crate) ignores_bare_etags: bool,
    /// `If-Match` passes on a missing key, as on MinIO.
    pub(crate) revives: bool,
    /// Conditions that are ignored, as the kind of request and the header.
    pub(crate) ignores: Vec<(&'static str, &'static str)>,
    pub(super) draws: u64,
}

#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) body: Bytes,
    pub(crate) headers: Headers,
    etag: String,
    modified_ms: u64,
}

/// A request, taken apart.
#[derive(Clone)]
pub(crate) struct Request {
    /// GET, LIST, PUT, COPY or DELETE; or PROBE, for the copy of nothing that tries the right to write.
    pub(crate) kind: &'static str,
    /// For a listing, its prefix.
    pub(crate) key: String,
    pub(crate) body: Bytes,
    after: String,
    headers: Headers,
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8().unwrap().into_owned()
}

impl Request {
    pub(super) fn of(http: &HttpRequest) -> Self {
        let rest = http.url.strip_prefix(&format!("{ENDPOINT}/{BUCKET}")).unwrap();
        let query = |name| rest.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)).map(decoded);
        let (kind, key) = match query("prefix=") {
            Some(prefix) => ("LIST", prefix),
            None if http.headers.iter().any(|(_, value)| value.ends_with("/probe/nothing")) => {
                ("PROBE", decoded(&rest[1..]))
            }
            None if http.headers.iter().any(|(name, _)| name == "x-amz-copy-source") => ("COPY", decoded(&rest[1..])),
            None => (http.method, decoded(&rest[1..])),
        };
        let after = query("continuation-token=").unwrap_or_default();
        Self { kind, key, body: http.body(), after, headers: http.headers.clone() }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }
}

pub(super) fn refusal(status: u16) -> HttpResponse {
    let code = match status {
        403 => "AccessDenied",
        404 => "NoSuchKey",
        409 => "ConditionalRequestConflict",
        412 => "PreconditionFailed",
        _ => "InternalError",
    };
    HttpResponse::new(status, Vec::new(), format!("<Error><Code>{code}</Code></Error>"))
}

fn http_date(ms: u64) -> String {
    let at = time::OffsetDateTime::from_unix_timestamp((ms / 1000) as i64).unwrap();
    let (weekday, month, (hour, minute, second)) = (at.weekday().to_string(), at.month().to_string(), at.to_hms());
    format!("{weekday:.3}, {:02} {month:.3} {} {hour:02}:{minute:02}:{second:02} GMT", at.day(), at.year())
}

impl Contents {
    fn now_ms(&self) -> u64 {
        START_MS + elapsed_ms() + self.ahead_ms
    }

    pub(crate) fn put(&mut self, key: &str, body: Bytes, headers: Headers) -> String {
        let etag = hex::encode(&Sha256::digest(&body)[..16]);
        self.objects.insert(key.to_owned(), Object { body, headers, etag: etag.clone(), modified_ms: self.now_ms() });
        format!("\"{etag}\"")
    }

    fn allows(&self, request: &Request) -> bool {
        let current = self.objects.get(&request.key).map(|object| object.etag.as_str());
        let condition = |name| request.header(name).filter(|_| !self.ignores.contains(&(request.kind, name)));
        let quotes: &[char] = if self.wants_bare_etags { &[] } else { &['"'] };
        let heeded = |etag: &&str| !self.ignores_bare_etags || etag.starts_with('"');
        let heeded = |etag: &&str| heeded(etag) && (current.is_some() || !self.revives);
        condition("if-match").filter(heeded).is_none_or(|etag| Some(etag.trim_matches(quotes)) == current)
            && condition("if-none-match").is_none_or(|_| current.is_none())
    }

    fn list(&self, request: &Request) -> String {
        let later = self.objects.iter().filter(|(key, _)| key.starts_with(&request.key) && **key > request.after);
        let mut xml = String::from("<ListBucketResult><EncodingType>url</EncodingType>");
        let mut last = "";
        for (index, (key, object)) in later.enumerate() {
            if index == 1000 {
                xml += &format!("<NextContinuationToken>{last}</NextContinuationToken>");
                return xml + "<IsTruncated>true</IsTruncated></ListBucketResult>";
            }
            let encoded = utf8_percent_encode(key, NON_ALPHANUMERIC);
            let (size, date) =
                (object.body.len(), humantime::format_rfc3339(UNIX_EPOCH + Duration::from_millis(object.modified_ms)));
            xml += &format!(
                "<Contents><Key>{encoded}</Key><LastModified>{date}</LastModified><Size>{size}</Size></Contents>"
            );
            last = key;
        }
        xml + "<IsTruncated>false</IsTruncated></ListBucketResult>"
    }

    pub(super) fn serve(&mut self, request: &Request) -> HttpResponse {
        let mut headers = Headers::new();
        if !self.gives_no_time {
            headers.push(("date".into(), http_date(self.now_ms())));
        }
        let body = match request.kind {
            "LIST" => self.list(request).into(),
            "GET" => {
                let Some(object) = self.objects.get(&request.key) else {
                    return HttpResponse::new(404, headers, "<Error><Code>NoSuchKey</Code></Error>");
                };
                headers.push(("etag".into(), format!("\"{}\"", object.etag)));
                headers.push(("last-modified".into(), http_date(object.modified_ms)));
                headers.extend(object.headers.clone());
                object.body.clone()
            }
            _ if !self.allows(request) => return refusal(412),
            "DELETE" => {
                self.objects.remove(&request.key);
                Bytes::new()
            }
            "COPY" | "PROBE" => {
                let source = decoded(&request.header("x-amz-copy-source").unwrap()[BUCKET.len() + 2..]);
                let Some(source) = self.objects.get(&source).cloned() else { return refusal(404) };
                let etag = self.put(&request.key, source.body, source.headers);
                format!("<CopyObjectResult><ETag>{etag}</ETag></CopyObjectResult>").into()
            }
            _ => {
                let kept =
                    |name: &str| ["content-", "cache-", "x-amz-meta-"].iter().any(|start| name.starts_with(start));
                let stored = request.headers.iter().filter(|(name, _)| kept(name)).cloned().collect();
                headers.push(("etag".into(), self.put(&request.key, request.body.clone(), stored)));
                Bytes::new()
            }
        };
        HttpResponse::new(200, headers, body)
    }
}

/// What a test does behind the library's back.
impl Bucket {
    pub(crate) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap()
    }

    /// Moves the store's clock alone, so that leases expire while their holders notice nothing, as in a pause.
    pub(crate) fn expire_leases(&self) {
        self.contents().ahead_ms += 3_600_000;
    }

    pub(crate) fn put(&self, key: &str, body: impl Into<Bytes>) {
        self.contents().put(key, body.into(), Headers::new());
    }

    pub(crate) fn text(&self, key: &str) -> Option<String> {
        self.contents().objects.get(key).map(|object| String::from_utf8_lossy(&object.body).into_owned())
    }

    pub(crate) fn json(&self, key: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(key).unwrap()).unwrap()
    }

    pub(crate) fn keys(&self, prefix: &str) -> Vec<String> {
        self.contents().objects.keys().filter(|key| key.starts_with(prefix)).cloned().collect()
    }
}
