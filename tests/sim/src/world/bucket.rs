//! A linearizable bucket with whole-second dates. It speaks S3, and the dialects translate.

use super::http::{Listed, Page, find, http_date, iso_date};
use super::{Condition, EPOCH_MS, Request, Response, World, hash, with};
use crate::counts::Count;
use bytes::Bytes;
use std::collections::BTreeMap;
use std::rc::Rc;

const SIGNATURE_LIFE_MS: u64 = 15 * 60_000;

pub struct Object {
    pub body: Bytes,
    pub etag: String,
    headers: Vec<(String, String)>,
    /// By the store's clock.
    modified_ms: u64,
    dated: Option<u64>,
}

impl Object {
    pub fn header(&self, name: &str) -> Option<&str> {
        find(&self.headers, name)
    }
}

/// What stood between a write and its key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    /// No condition, or a copy's on a store that ignores those.
    None,
    Held,
    /// A failing `If-Match`, on a delete or a missing key, that this store lets through.
    Ignored,
}

/// A write that the bucket accepted.
pub struct Change<'a> {
    pub request: &'a Request,
    pub guard: Guard,
    pub before: Option<Rc<Object>>,
    pub after: Option<Rc<Object>>,
}

#[derive(Default)]
pub(super) struct Bucket {
    objects: BTreeMap<String, Rc<Object>>,
    written_at: BTreeMap<String, u64>,
    writes: u64,
}

/// What the bucket holds now.
pub fn object(key: &str) -> Option<Rc<Object>> {
    with(|world| world.bucket.objects.get(key).cloned())
}

pub fn keys_under(prefix: &str) -> Vec<String> {
    with(|world| world.bucket.objects.keys().filter(|key| key.starts_with(prefix)).cloned().collect())
}

/// Another program's unconditional put, or with `None` its delete.
pub fn write_directly(key: &str, body: Option<Bytes>) {
    let method = if body.is_some() { "PUT" } else { "DELETE" };
    let request = Request { method, key: key.to_owned(), body: body.unwrap_or_default(), ..Request::default() };
    let (change, observer) = with(|world| {
        world.note(request.sender, || format!("! another program: {request}"));
        (world.apply(&request, None, Guard::None), world.setup.observer)
    });
    observer.accepted(&change);
}

/// A lifecycle rule, or a table's time to live, deletes all that was last written this long ago.
pub fn expire_objects(after_ms: u64) {
    for key in keys_under("") {
        if object(&key).is_some_and(|it| it.dated.unwrap_or(it.modified_ms) + after_ms <= EPOCH_MS + super::now()) {
            write_directly(&key, None);
        }
    }
}

pub(crate) fn serve(request: &Request) -> Response {
    let mut change = None;
    let (response, observer) = with(|world| {
        let now = world.server_time();
        let response = if is_skewed(request, now) {
            world.counts.note(Count::SignatureSkewed);
            let time = iso_date(now);
            let code = "RequestTimeTooSkewed";
            Response {
                code,
                ..Response::new(403, format!("<Error><Code>{code}</Code><ServerTime>{time}</ServerTime></Error>"))
            }
        } else if request.listing {
            world.list(request)
        } else if request.method == "GET" {
            world.get(request)
        } else {
            let written = world.write(request).map(|accepted| acknowledge(change.insert(accepted)));
            written.unwrap_or_else(|refusal| world.refuse(request, refusal))
        };
        world.note(super::Process::OUTSIDE, || {
            let etag = response.etag().unwrap_or_default();
            format!("    #{} at the store: {} {etag:.6}", request.number, response.status)
        });
        let response = if world.setup.store.reports_time { response.with("date", http_date(now)) } else { response };
        (response, world.setup.observer)
    });
    change.inspect(|change| observer.accepted(change));
    response
}

fn is_skewed(request: &Request, now: u64) -> bool {
    request.signed_at().is_none_or(|at| at.abs_diff(now) > SIGNATURE_LIFE_MS)
}

/// Whether the bucket would be any different if the request landed now.
pub(crate) fn would_change(request: &Request) -> bool {
    with(|world| {
        // Where a key takes one write a second, even the deletion of nothing uses that up.
        let has_effect = || world.setup.store.one_write_a_second || world.bucket.objects.contains_key(&request.key);
        (request.is_put() || request.method == "DELETE" && has_effect())
            && world.admit(request).is_ok()
            && !is_skewed(request, EPOCH_MS + world.now)
    })
}

/// A conditional write that an earlier release made, in the current process.
pub(crate) fn swap_directly(key: &str, body: Bytes) {
    let (sender, number) = (super::Process::current(), u64::MAX - with(|world| world.bucket.writes));
    let request = Request { number, sender, method: "PUT", key: key.to_owned(), body, ..Request::default() };
    let observer = with(|world| world.setup.observer);
    observer.sent(&request);
    observer.accepted(&with(|world| world.apply(&request, None, Guard::Held)));
}

fn acknowledge(change: &Change) -> Response {
    match &change.after {
        None => Response::new(204, Bytes::new()),
        Some(object) if change.request.copy_from.is_some() => {
            Response::new(200, format!("<CopyObjectResult><ETag>&quot;{}&quot;</ETag></CopyObjectResult>", object.etag))
        }
        Some(object) => Response::new(200, Bytes::new()).with("etag", format!("\"{}\"", object.etag)),
    }
}

impl World {
    /// By the fastest or the slowest of the store's servers.
    fn server_time(&mut self) -> u64 {
        EPOCH_MS + self.now + if self.rng.bool() { self.setup.store.clock_spread_ms } else { 0 }
    }

    fn get(&mut self, request: &Request) -> Response {
        let Some(object) = self.bucket.objects.get(&request.key) else { return Response::error(404, "NoSuchKey") };
        if request.header("if-none-match").is_some_and(|etag| etag.trim_matches('"') == object.etag) {
            self.counts.note(Count::NotModified);
            let response = Response::new(304, Bytes::new()).with("etag", format!("\"{}\"", object.etag));
            // HTTP lets a 304 leave this out.
            return if self.rng.bool() {
                response.with("last-modified", http_date(object.modified_ms))
            } else {
                response
            };
        }
        let mut response = match request.header("range") {
            Some(_) if object.body.is_empty() => return Response::error(416, "InvalidRange"),
            Some(_) => Response::new(206, object.body.slice(..1)),
            None => Response::new(200, object.body.clone()),
        };
        response.dated = object.dated;
        response.headers.extend_from_slice(&object.headers);
        let weak = self.setup.store.weak_etags && object.header("content-encoding").is_none() && self.rng.bool();
        if weak {
            self.counts.note(Count::WeakEtag);
        }
        let etag = [if weak { "W/\"" } else { "\"" }, &object.etag, "\""].concat();
        response.with("etag", etag).with("last-modified", http_date(object.modified_ms))
    }

    fn list(&mut self, request: &Request) -> Response {
        let from = request.cursor.as_ref().unwrap_or(&request.key);
        let mut found =
            self.bucket.objects.range::<String, _>(from..).take_while(|(key, _)| key.starts_with(&request.key));
        let listed = |it: &Object| Listed { size: it.body.len(), modified_ms: it.modified_ms, dated: it.dated };
        let page = found.by_ref().take(self.setup.store.page_size);
        let entries: Vec<_> = page.map(|(key, object)| (key.clone(), listed(object))).collect();
        let next = found.next().map(|(key, _)| key.clone());
        let mut text = String::from("<ListBucketResult>");
        for (key, object) in &entries {
            let (size, date) = (object.size, iso_date(object.modified_ms));
            text +=
                &format!("<Contents><Key>{key}</Key><LastModified>{date}</LastModified><Size>{size}</Size></Contents>");
        }
        match &next {
            Some(key) => {
                self.counts.note(Count::ListingPaged);
                text += &format!("<IsTruncated>true</IsTruncated><NextContinuationToken>{key}</NextContinuationToken>");
            }
            None => text += "<IsTruncated>false</IsTruncated>",
        }
        Response { page: Some(Page { entries, next }), ..Response::new(200, text + "</ListBucketResult>") }
    }

    fn refuse(&mut self, request: &Request, status: u16) -> Response {
        let code = match status {
            404 => "NoSuchKey",
            412 => "PreconditionFailed",
            _ => return Response::failure(status),
        };
        if request.copy_from.is_some() && self.setup.store.copy_errors_in_200 && self.rng.bool() {
            self.counts.note(Count::ErrorIn200);
            return Response::error(200, code);
        }
        Response::error(status, code)
    }

    fn write<'a>(&mut self, request: &'a Request) -> Result<Change<'a>, u16> {
        let (source, guard) = self.admit(request)?;
        if guard == Guard::Ignored {
            self.counts.note(Count::ConditionIgnored);
        }
        Ok(self.apply(request, source, guard))
    }

    /// What a write copies, and what guards it, or the status that refuses it.
    fn admit(&mut self, request: &Request) -> Result<(Option<Rc<Object>>, Guard), u16> {
        let recent = self.bucket.written_at.get(&request.key).is_some_and(|at| self.now < at + 1000);
        if recent && self.setup.store.one_write_a_second {
            self.counts.note(Count::Throttled);
            return Err(429);
        }
        let source = request.copy_from.as_ref().map(|key| self.bucket.objects.get(key).cloned().ok_or(404u16));
        Ok((source.transpose()?, self.check_condition(request)?))
    }

    fn check_condition(&mut self, request: &Request) -> Result<Guard, u16> {
        let store = &self.setup.store;
        let prefix = if request.copy_from.is_some() { store.copy_conditions } else { Some("") };
        let understood = |name| prefix.and_then(|prefix| request.header(&[prefix, name].concat()));
        let (current, if_match) = (self.bucket.objects.get(&request.key), understood("if-match"));
        match (&request.condition, current) {
            (Condition::Absent, None) if understood("if-none-match").is_some() => Ok(Guard::Held),
            (Condition::Absent, _) if understood("if-none-match").is_some() => Err(412),
            (Condition::Matches(etag), _) if if_match.is_some() => match current {
                _ if store.refuses_quoted_etags && if_match.is_some_and(|sent| sent.starts_with('"')) => {
                    self.counts.note(Count::QuotedEtagRefused);
                    Err(412)
                }
                Some(object) if object.etag == *etag => Ok(Guard::Held),
                _ if request.method == "DELETE" && !store.delete_conditions => Ok(Guard::Ignored),
                Some(_) => Err(412),
                None if request.method == "DELETE" && store.is_table() => Ok(Guard::Held),
                None if store.if_match_on_missing == 200 => Ok(Guard::Ignored),
                None => Err(store.if_match_on_missing),
            },
            _ => Ok(Guard::None),
        }
    }

    fn apply<'a>(&mut self, request: &'a Request, source: Option<Rc<Object>>, guard: Guard) -> Change<'a> {
        let after = request.is_put().then(|| {
            let (body, headers) =
                source.as_ref().map_or((&request.body, &request.headers), |it| (&it.body, &it.headers));
            let kept = |name: &str| ["content-", "cache-", "x-amz-meta-"].iter().any(|start| name.starts_with(start));
            self.bucket.writes += 1;
            let own_version = || match self.setup.store.versions_repeat {
                true => format!("{:016x}", hash(0, body).wrapping_mul(0x9e37_79b9_7f4a_7c15)),
                false => (100_000 + self.bucket.writes).to_string(),
            };
            Rc::new(Object {
                body: body.clone(),
                etag: request.version.clone().unwrap_or_else(own_version),
                dated: request.dated,
                headers: headers.iter().filter(|(name, _)| kept(name)).cloned().collect(),
                modified_ms: self.server_time(),
            })
        });
        let before = match &after {
            Some(object) => self.bucket.objects.insert(request.key.clone(), object.clone()),
            None => self.bucket.objects.remove(&request.key),
        };
        if self.setup.store.one_write_a_second {
            self.bucket.written_at.insert(request.key.clone(), self.now);
        }
        Change { request, guard, before, after }
    }
}
