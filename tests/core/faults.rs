//! Replies that real stores, and things mistaken for stores, give.

use crate::world::*;
use bucket_lease::ErrorCode::{Denied, Invalid, Misconfigured, OutcomeUnknown, Unavailable, UnsafeStore};
use bucket_lease::{BoxFuture, Change, CommitOptions, Credentials, Error, HttpRequest, HttpResponse};
use bucket_lease::{Kind, Lease, Leases, S3, Transport};
use futures_util::TryStreamExt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const PENDING: &str = "bucket-lease/pending/";

/// Stands between a client and the bucket, and may change a request or answer it.
struct Meddler<T, F>(T, F);

type Answer = Option<Result<HttpResponse, Error>>;

impl<T: Transport, F: Fn(&mut HttpRequest) -> Answer + Send + Sync> Transport for Meddler<T, F> {
    fn send(&self, mut request: HttpRequest) -> BoxFuture<'_, Result<HttpResponse, Error>> {
        match self.1(&mut request) {
            Some(answer) => Box::pin(std::future::ready(answer)),
            None => self.0.send(request),
        }
    }
}

fn meddled(bucket: &Bucket, meddle: impl Fn(&mut HttpRequest) -> Answer + Send + Sync + 'static) -> Leases {
    let store = S3::new("bucket").endpoint("https://store.test").credentials(Credentials::new("id", "secret"));
    let store = store.transport(Meddler(bucket.host(), meddle)).build().unwrap();
    Leases::builder(store).host(bucket.host()).build().unwrap()
}

fn answer(status: u16, body: impl Into<String>) -> Answer {
    Some(Ok(HttpResponse::new(status, Vec::new(), body.into())))
}

fn refuse(code: &str) -> Answer {
    answer(403, format!("<Error><Code>{code}</Code></Error>"))
}

fn has(request: &HttpRequest, header: &str) -> bool {
    request.headers.iter().any(|(name, _)| name == header)
}

async fn take(leases: &Leases) -> Lease {
    leases.acquire("job", for_seconds(100)).await.unwrap()
}

async fn put(lease: &Lease, keys: &[&str]) -> Result<(), Error> {
    lease.commit(keys.iter().map(|key| Change::put(*key, "new")), CommitOptions::new()).await
}

#[test]
fn a_commit_replaces_and_deletes_archived_objects() {
    run(async {
        let bucket = Bucket::default();
        bucket.put("site/a", "old");
        bucket.put("site/b", "old");
        let leases = meddled(&bucket, |request| match request.method {
            "GET" if request.url.contains("/bucket/site/") => refuse("InvalidObjectState"),
            "HEAD" => {
                request.method = "GET";
                None
            }
            _ => None,
        });
        let changes = [Change::put("site/a", "new"), Change::delete("site/b")];
        take(&leases).await.commit(changes, CommitOptions::new()).await.unwrap();
        assert_eq!((bucket.text("site/a").unwrap(), bucket.text("site/b")), ("new".into(), None));
        assert!(leases.objects().read("site/a").await.unwrap_err().message().contains("archived"));
    });
}

#[test]
fn a_refused_copy_falls_back_to_get_and_put() {
    run(async {
        let (bucket, a, _) = two_nodes();
        a.fail(("COPY", "site/"), 403);
        put(&a.take().await, &["site/a", "site/b"]).await.unwrap();
        assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), ["site/a", "site/b"]);
    });
}

#[test]
fn a_key_that_may_not_be_written_is_denied_before_the_commit_point() {
    run(async {
        let (bucket, a, _) = two_nodes();
        a.fail(("PUT COPY PROBE", "shut/"), 403);
        let error = put(&a.take().await, &["open/a", "open/b", "shut/a"]).await.unwrap_err();
        assert!(error.code() == Denied && !error.committed() && error.message().contains("shut/a"), "{error}");
        assert_eq!([bucket.keys("open/"), bucket.keys(PENDING)].concat(), [""; 0]);
        assert!(!a.status().await.publishing);
    });
}

#[test]
fn a_policy_that_demands_one_condition_closes_no_key() {
    for demanded in ["if-match", "if-none-match"] {
        run(async {
            let bucket = Bucket::default();
            if demanded == "if-match" {
                bucket.put("site/a", "old");
            }
            let leases = meddled(&bucket, move |request| {
                let writes = request.method == "PUT" && request.url.ends_with("/bucket/site/a");
                refuse("AccessDenied").filter(|_| writes && !has(request, demanded))
            });
            put(&take(&leases).await, &["site/a"]).await.unwrap();
        });
    }
}

#[test]
fn a_store_that_takes_a_copy_for_a_put_gets_no_probe_on_a_final_key() {
    run(async {
        let (bucket, _, b) = two_nodes();
        let leases = meddled(&bucket, |request| {
            request.headers.retain(|(name, _)| name != "x-amz-copy-source");
            None
        });
        let stale = take(&leases).await;
        b.evict().await;
        put(&stale, &["site/a"]).await.unwrap_err();
        assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), [""; 0]);
    });
}

#[test]
fn a_store_that_takes_no_condition_on_a_delete_can_only_retire() {
    run(async {
        let bucket = Bucket::default();
        bucket.put("site/a", "old");
        let leases = meddled(&bucket, |request| {
            let conditional = request.method == "DELETE" && has(request, "if-match");
            answer(501, "<Error><Code>NotImplemented</Code></Error>").filter(|_| conditional)
        });
        let lease = take(&leases).await;
        assert_eq!(lease.commit([Change::delete("site/a")], CommitOptions::new()).await.code(), UnsafeStore);
        lease.commit([Change::retire("site/a")], CommitOptions::new()).await.unwrap();
        assert_eq!([bucket.keys("site/"), bucket.keys(PENDING)].concat(), [""; 0]);
    });
}

#[test]
fn too_many_changes_are_refused_before_any_request() {
    run(async {
        let (_, a, _) = two_nodes();
        let lease = a.take().await;
        a.fail(EVERYTHING, 403);
        a.machine().sent.clear();
        let commit = |count| lease.commit((0..count).map(|n| Change::delete(format!("{n}"))), CommitOptions::new());
        assert_eq!((commit(100_001).await.code(), a.machine().sent.len()), (Invalid, 0));
        assert_eq!(commit(100_000).await.code(), Denied);
    });
}

#[test]
fn a_listing_that_gets_nowhere_is_an_error() {
    // Empty pages in a circle and without end, then pages with keys likewise.
    for (cursors, keys) in [(2, 0), (u32::MAX, 0), (3, 3), (u32::MAX, 1)] {
        run(async {
            let pages = AtomicU32::new(0);
            let leases = meddled(&Bucket::default(), move |request| {
                let prefix = request.url.split_once("prefix=")?.1;
                let page = pages.fetch_add(1, Relaxed);
                assert!(page < if cursors == u32::MAX { 4_000 } else { 40 });
                let key = page
                    .checked_rem(keys)
                    .map(|n| format!("<Contents><Key>{prefix}{n}/</Key><Size>0</Size></Contents>"));
                let more = format!(
                    "<IsTruncated>true</IsTruncated><NextContinuationToken>{}</NextContinuationToken>",
                    page % cursors
                );
                let key = key.unwrap_or_default();
                answer(200, format!("<ListBucketResult><EncodingType>url</EncodingType>{key}{more}</ListBucketResult>"))
            });
            assert_eq!(leases.list(Kind::Lease, "").try_collect::<Vec<_>>().await.code(), Unavailable);
            assert_eq!(put(&take(&leases).await, &["site/a"]).await.code(), Unavailable);
        });
    }
}

#[test]
fn a_web_page_fails_at_once() {
    for status in [200, 404] {
        run(async {
            let leases = meddled(&Bucket::default(), move |_| answer(status, "<!DOCTYPE html><p>Console"));
            let created = leases.objects().create("a", "", Default::default()).await.unwrap_err();
            let listed = leases.list(Kind::Lease, "").try_collect::<Vec<_>>().await.unwrap_err();
            for error in [created, listed] {
                assert!(error.code() == Misconfigured && error.message().contains("web page"), "{error}");
            }
            assert_eq!(elapsed_ms(), 0);
        });
    }
}

#[test]
fn a_lasting_fault_leaves_a_write_unsettled() {
    run(async {
        let (bucket, writes) = (Bucket::default(), AtomicU32::new(0));
        let leases = meddled(&bucket, move |request| {
            let is_write = request.method == "PUT" && request.url.ends_with(RECORD);
            let broken = writes.fetch_add(is_write.into(), Relaxed) + u32::from(is_write) > 1;
            broken.then(|| Err(Error::new(OutcomeUnknown, "Out of requests.")))
        });
        let error = take(&leases).await.set_value(&1).await.unwrap_err();
        assert!(error.code() == OutcomeUnknown && error.message().contains("Out of requests."), "{error}");
        assert_eq!((leases.inspect(Kind::Lease, "job").await.code(), elapsed_ms()), (Misconfigured, 0));
    });
}

#[test]
fn a_prefix_that_is_a_url_is_named() {
    let built =
        Leases::builder(bucket_lease::MemoryStore::new()).host(Bucket::default().host()).prefix("s3://b/app/").build();
    assert!(built.unwrap_err().message().contains("prefix is a URL"));
}
