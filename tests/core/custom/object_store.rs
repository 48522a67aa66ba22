//! The adapter for the `object_store` crate, on its `InMemory`, and on that made to behave like its other stores.

use super::client;
use crate::world::*;
use bucket_lease::ErrorCode::{Denied, Invalid, Misconfigured, OutcomeUnknown, Unavailable, UnsafeStore};
use bucket_lease::custom::ObjectStoreAdapter;
use bucket_lease::custom::conformance::{Options, check};
use bucket_lease::{Change, CommitOptions, Kind, ObjectHeaders};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{Attribute, Attributes};
use object_store::{CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore};
use object_store::{ObjectStoreExt, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Habit {
    Plain,
    /// As Google's, whose conditions go by a number in `version`.
    /// It gives a `Cache-Control` to an object with none, and takes a key with `public` in it for a public one.
    Google,
    VersionIdsOnWritesOnly,
    Unordered,
    NoUpdates,
    NoAttributes,
    NoETags,
}

#[derive(Debug)]
struct Imitation {
    inner: InMemory,
    habit: Habit,
    put_failure: Mutex<Option<fn() -> Error>>,
}

impl Imitation {
    fn new(habit: Habit) -> Arc<Self> {
        Arc::new(Self { inner: InMemory::new(), habit, put_failure: Mutex::default() })
    }

    fn generation(&self, e_tag: Option<&str>) -> Option<String> {
        e_tag.filter(|_| self.habit == Habit::Google).map(|e_tag| format!("9{}", e_tag.trim_matches('"')))
    }
}

impl std::fmt::Display for Imitation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Imitation")
    }
}

#[async_trait::async_trait]
impl ObjectStore for Imitation {
    async fn put_opts(&self, location: &Path, payload: PutPayload, mut options: PutOptions) -> Result<PutResult> {
        self.put_failure.lock().unwrap().map_or(Ok(()), |failure| Err(failure()))?;
        let missing = || Error::NotImplemented { operation: "`put_opts`".into(), implementer: self.to_string() };
        match (self.habit, &mut options.mode) {
            (Habit::NoUpdates, PutMode::Update(_)) => return Err(missing()),
            (Habit::NoAttributes, _) if !options.attributes.is_empty() => return Err(missing()),
            (Habit::Google, PutMode::Update(base)) => {
                let generation: u64 = base.version.as_ref().unwrap().parse().unwrap();
                assert_ne!(generation, 0, "that would mean a create");
                base.e_tag = Some(format!("\"{}\"", &generation.to_string()[1..]));
            }
            _ => {}
        }
        let mut result = self.inner.put_opts(location, payload, options).await?;
        match self.habit {
            Habit::NoETags => result.e_tag = None,
            Habit::VersionIdsOnWritesOnly => result.version = Some("7e5f".to_owned()),
            _ => result.version = self.generation(result.e_tag.as_deref()),
        }
        Ok(result)
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        let mut result = self.inner.get_opts(location, options).await?;
        if self.habit == Habit::Google {
            if result.attributes.get(&Attribute::ContentEncoding).is_some_and(|it| it.as_ref() == "gzip") {
                return Err(Error::Generic {
                    store: "GCS",
                    source: "Content-Length Header missing from response".into(),
                });
            } else if result.attributes.get(&Attribute::CacheControl).is_none() {
                let own =
                    if location.as_ref().contains("public") { "public, max-age=3600" } else { "private, max-age=0" };
                result.attributes.insert(Attribute::CacheControl, own.into());
            }
        }
        result.meta.version = self.generation(result.meta.e_tag.as_deref());
        Ok(result)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let mut objects: Vec<_> = self.inner.list(prefix).collect().now_or_never().unwrap();
        if self.habit == Habit::Unordered {
            objects.reverse();
        }
        stream::iter(objects).boxed()
    }

    fn delete_stream(&self, locations: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        self.inner.delete_stream(locations)
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.inner.put_multipart_opts(location, options).await
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.inner.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.inner.copy_opts(from, to, options).await
    }
}

fn options() -> Options {
    Options::new().host(Bucket::default().host())
}

#[test]
fn stores_with_conditional_puts_conform() {
    run(async {
        let erased: Arc<dyn ObjectStore> = Arc::new(InMemory::new());
        assert_eq!(check(ObjectStoreAdapter::new(erased), options()).await.unwrap().not_applicable, ["clock"]);
        for habit in [Habit::Google, Habit::VersionIdsOnWritesOnly, Habit::Unordered] {
            let outcome = check(ObjectStoreAdapter::new(Imitation::new(habit)), options()).await;
            assert!(outcome.is_ok(), "{habit:?}: {outcome:?}");
        }
        check(ObjectStoreAdapter::new(Imitation::new(Habit::NoAttributes)).records_only(), options()).await.unwrap();
    });
}

#[test]
fn a_store_without_conditional_puts_is_refused_at_once() {
    for habit in [Habit::NoUpdates, Habit::NoAttributes, Habit::NoETags] {
        run(async {
            let store = Imitation::new(habit);
            let leases = client(&Bucket::default(), ObjectStoreAdapter::new(store.clone()));
            let error = leases.acquire("job", for_seconds(10)).await.unwrap_err();
            assert!(error.code() == UnsafeStore && error.message().contains("conditional puts"), "{error}");
            assert!(store.head(&RECORD.into()).await.is_err() && elapsed_ms() == 0);
        });
    }
}

#[test]
fn a_key_is_stored_under_its_own_name() {
    run(async {
        let store = Imitation::new(Habit::Plain);
        let leases = client(&Bucket::default(), ObjectStoreAdapter::new(store.clone()));
        leases.acquire("a/b", for_seconds(10)).await.unwrap();
        leases.objects().create("100% é", "", ObjectHeaders::new()).await.unwrap();
        let keys: Vec<String> = store.list(None).map_ok(|object| object.location.into()).try_collect().await.unwrap();
        assert_eq!(keys, ["100% é", "bucket-lease/check.json", "bucket-lease/leases/a~2Fb.json"]);
    });
}

#[test]
fn a_listing_finds_names_behind_pages_of_others() {
    run(async {
        let store = Imitation::new(Habit::Plain);
        for key in (0..1_100).flat_map(|n| ["ja", "jz"].map(|start| format!("bucket-lease/leases/{start}{n}.json"))) {
            store.put(&key.into(), "".into()).await.unwrap();
        }
        let leases = client(&Bucket::default(), ObjectStoreAdapter::new(store));
        leases.acquire("job", for_seconds(10)).await.unwrap();
        let names: Vec<_> = leases.list(Kind::Lease, "jo").map_ok(|status| status.name).try_collect().await.unwrap();
        assert_eq!(names, ["job"]);
    });
}

/// As `object_store` words a reply. S3's can echo the request's session token.
fn reply(status: &str, code: &str) -> Box<dyn std::error::Error + Send + Sync> {
    format!("Server returned non-2xx status code: {status}: <Error><Code>{code}</Code><Token>SECRET</Token></Error>")
        .into()
}

fn in_batch(text: &str) -> Error {
    Error::Generic { store: "any", source: text.into() }
}

#[test]
fn what_cannot_be_read_right_on_google_is_refused_before_the_commit_point() {
    run(async {
        let leases = client(&Bucket::default(), ObjectStoreAdapter::new(Imitation::new(Habit::Google)));
        let (lease, gzip) =
            (leases.acquire("job", for_seconds(100)).await.unwrap(), ObjectHeaders::new().content_encoding("gzip"));
        leases.objects().create("zipped", "", gzip.clone()).await.unwrap();
        lease.commit([Change::put("public", "1")], CommitOptions::new()).await.unwrap();
        for change in [Change::put("new", "").headers(gzip), Change::retire("zipped"), Change::put("public", "2")] {
            let error = lease.commit([change], CommitOptions::new()).await.unwrap_err();
            assert!(error.code() == Invalid && !error.committed() && error.message().contains("`gcs`"), "{error}");
        }
        for key in ["zipped", "public"] {
            assert_eq!(leases.objects().read(key).await.code(), Invalid);
        }
    });
}

#[test]
fn errors_name_their_cause_and_quote_no_secret() {
    let cases: [(fn() -> Error, _, _); 7] = [
        (|| Error::Generic { store: "S3", source: reply("403 Forbidden", "AccessDenied") }, Denied, "AccessDenied"),
        (
            || in_batch("DeleteObjects request failed for key k: Access Denied (code: AccessDenied)"),
            Denied,
            "and delete",
        ),
        (|| in_batch("Bulk delete request failed for key k: Forbidden (code: 403)"), Denied, "and delete"),
        (|| Error::PermissionDenied { path: "k".into(), source: reply("403", "ExpiredToken") }, Denied, "ExpiredToken"),
        (|| Error::NotFound { path: "k".into(), source: reply("404", "NoSuchBucket") }, Misconfigured, "bucket's name"),
        (|| Error::Generic { store: "Azure", source: reply("400", "InvalidMetadata") }, Invalid, "metadata names"),
        (|| Error::Generic { store: "S3", source: "no route to /k?sig=SECRET".into() }, Unavailable, "no route"),
    ];
    for (failure, code, words) in cases {
        run(async {
            let store = Imitation::new(Habit::Plain);
            *store.put_failure.lock().unwrap() = Some(failure);
            let leases = client(&Bucket::default(), ObjectStoreAdapter::new(store));
            let error = leases.acquire("job", for_seconds(10)).await.unwrap_err();
            assert!(error.code() == code && error.message().contains(words), "{error}");
            assert!(!format!("{error:?}").contains("SECRET"), "{error:?}");
        });
    }
}

#[test]
fn a_denied_write_is_not_called_refused_since_an_earlier_try_may_have_landed() {
    run(async {
        let store = Imitation::new(Habit::Plain);
        let leases = client(&Bucket::default(), ObjectStoreAdapter::new(store.clone()));
        let lease = leases.acquire("job", for_seconds(100)).await.unwrap();
        *store.put_failure.lock().unwrap() =
            Some(|| Error::PermissionDenied { path: "k".into(), source: reply("403", "ExpiredToken") });
        assert_eq!(lease.set_value(&1).await.code(), OutcomeUnknown);
    });
}

#[test]
fn a_write_over_an_object_keeps_the_attributes_that_it_does_not_set() {
    run(async {
        let (store, path) = (Imitation::new(Habit::Plain), Path::from("doc"));
        let kept =
            [(Attribute::ContentLanguage, "nb"), (Attribute::StorageClass, "COLD"), (Attribute::ContentType, "a/b")];
        store.put_opts(&path, "0".into(), Attributes::from_iter(kept.clone()).into()).await.unwrap();
        let leases = client(&Bucket::default(), ObjectStoreAdapter::new(store.clone()));
        let version = leases.objects().read("doc").await.unwrap().unwrap().version;
        leases
            .objects()
            .replace("doc", &version, "1", Some(ObjectHeaders::new().cache_control("no-cache")))
            .await
            .unwrap();
        let found = store.get(&path).await.unwrap().attributes;
        for (attribute, value) in kept.into_iter().chain([(Attribute::CacheControl, "no-cache")]) {
            assert_eq!(found.get(&attribute).map(AsRef::as_ref), Some(value));
        }
    });
}
