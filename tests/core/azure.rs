//! Azure Blob Storage: its settings, and the replies that Azurite cannot give.

use crate::scripted::*;
use bucket_lease::ErrorCode::{Denied, Exists, Invalid, Misconfigured, Unavailable};
use bucket_lease::{Azure, Change, CommitOptions, Kind, Leases, ObjectHeaders};
use futures_util::TryStreamExt;

const URL: &str = "https://account.blob.core.windows.net";
const KEY: &str = "c2VjcmV0LWtleQ==";
const SAS: &str = "sv=2021-08-06&se=2099-01-01T00%3A00%3A00Z&sig=c2Vj%2Bm%2F0c2Vj%2Bm8%3D";

fn open(settings: Azure) -> (Server, Leases) {
    let server = Server::default();
    (server.clone(), server.client(settings.transport(server.clone()).build()))
}

fn by_sas() -> (Server, Leases) {
    open(Azure::new("data").endpoint(URL).sas(SAS))
}

fn absent() -> Answer {
    refusal(404, "BlobNotFound")
}

fn written() -> Answer {
    answer(201, &[DATE, ("etag", "\"0x1\"")], "")
}

fn listing(blobs: &str, marker: &str) -> Answer {
    answer(200, &[], &format!("<EnumerationResults><Blobs>{blobs}</Blobs>{marker}</EnumerationResults>"))
}

/// The URL and the authorization of a read.
fn read_with(settings: Azure) -> (String, Option<String>) {
    let (server, leases) = open(settings);
    server.play(&[absent()], leases.objects().read("k")).unwrap();
    (server.sent(0).url, server.header(0, "authorization"))
}

#[test]
fn each_spelling_of_a_key_signs_the_same_request() {
    let clean = read_with(Azure::new("data").endpoint(URL).account_key(KEY));
    assert_eq!(clean.0, format!("{URL}/data/k"));
    let by_string = |text: String| Azure::new("data").connection_string(text);
    for settings in [
        by_string(format!(
            "DefaultEndpointsProtocol=https;AccountName=account;AccountKey={KEY};EndpointSuffix=core.windows.net"
        )),
        by_string(format!("\"accountname = account; accountkey={KEY};\"\r\n")),
        by_string(format!(
            "BlobEndpoint={URL}/;QueueEndpoint=https://account.queue.core.windows.net/;AccountKey={KEY}"
        )),
        Azure::new(" az://data/").endpoint("Account.blob.core.windows.net/data/").account_key(format!("{KEY}\n")),
    ] {
        assert_eq!(read_with(settings), clean);
    }
}

#[test]
fn each_spelling_of_a_sas_sends_the_same_query() {
    let data = || Azure::new("data");
    for settings in [
        data().endpoint(URL).sas(format!(" ?{SAS}\n")),
        data().endpoint(URL).sas("sv=2021-08-06&se=2099-01-01T00:00:00Z&sig=c2Vj+m/0c2Vj+m8="),
        data().endpoint(format!("{URL}/data?{SAS}")),
        data().sas(format!("{URL}/?{SAS}")),
        data().connection_string(format!("BlobEndpoint={URL};SharedAccessSignature={SAS}")),
    ] {
        assert_eq!(read_with(settings), (format!("{URL}/data/k?{SAS}"), None));
    }
}

#[test]
fn an_emulators_account_stays_in_the_path() {
    let (url, signed) = read_with(Azure::new("data").connection_string("UseDevelopmentStorage=true"));
    assert_eq!(url, "http://127.0.0.1:10000/devstoreaccount1/data/k");
    assert!(signed.unwrap().starts_with("SharedKey devstoreaccount1:"));
    for endpoint in ["http://azurite:10000/data", "http://azurite:10000/data/data"] {
        assert_eq!(
            read_with(Azure::new("data").endpoint(endpoint).account_key(KEY)).0,
            "http://azurite:10000/data/data/k"
        );
    }
}

#[test]
fn a_bad_setting_is_named_and_not_repeated() {
    let at = |endpoint: &str| Azure::new("data").endpoint(endpoint);
    for (settings, words) in [
        (Azure::new("Data").endpoint(URL).sas(SAS), "lower-case"),
        (Azure::new(format!("{URL}/data?{SAS}")), "a name alone"),
        (at(URL), "one of a SAS"),
        (at(URL).sas(SAS).account_key(KEY), "one of a SAS"),
        (at(URL).connection_string(format!("AccountName=account;AccountKey={KEY}")), "connection string alone"),
        (Azure::new("data").connection_string("DefaultEndpointsProtocol=https"), "in quotes"),
        (at(URL).sas("sv=2021-08-06"), "in quotes"),
        (at(URL).sas(SAS.replace('&', "&amp;")), "Replace each &amp;"),
        (at("AccountName=acct;AccountKey=a2V5").sas(SAS), "is a connection string"),
        (at(URL).sas(&SAS[..SAS.len() - 3]), "no whole sig"),
        (at(URL).sas(SAS.repeat(200)), "over 8 KiB"),
        (at(URL).account_key(KEY.trim_end_matches('=')), "not base64"),
        (at("https://files.example.com").account_key(KEY), "account's name"),
        (at("https://account.dfs.core.windows.net").sas(SAS), "for blobs"),
        (at("https://account-secondary.blob.core.windows.net").sas(SAS), "replica"),
        (at(&format!("{URL}/other?{SAS}")), "not the container's name"),
        (at(&format!("{URL}/data/folder")).sas(SAS), "not the container's name"),
    ] {
        let shown = format!("{settings:?}");
        let error = assert_fails(settings.transport(Server::default()).build(), Invalid, words);
        assert!(!format!("{shown} {error:?}").contains("c2Vj"), "{shown} {error}");
    }
}

#[test]
fn a_sas_that_a_transport_or_a_server_repeats_is_hidden() {
    let (server, leases) = by_sas();
    let echo = answer(400, &[], "<Error><Code>Odd</Code><Message>sig c2Vj+m/0c2Vj+m8= is wrong</Message></Error>");
    let error = assert_fails(server.play(&[echo], leases.objects().read("k")), Misconfigured, "is wrong");
    assert!(!format!("{error:?}").contains("c2Vj"), "{error:?}");

    server.state().latency_ms = 600_000;
    let failures = [(); 2].map(|()| {
        Err(bucket_lease::Error::new(bucket_lease::ErrorCode::Unavailable, format!("no route to {URL}/data/k?{SAS}")))
    });
    let error = assert_fails(server.play(&failures, leases.objects().read("k")), Unavailable, "no route");
    assert!(!format!("{error:?}").contains("c2Vj"), "{error:?}");
}

#[test]
fn a_create_that_meets_409_has_lost() {
    let (server, leases) = by_sas();
    let answers = [refusal(409, "BlobAlreadyExists"), answer(206, &[("etag", "\"0x1\"")], "x")];
    assert_fails(server.play(&answers, leases.objects().create("k", "1", ObjectHeaders::new())), Exists, "exists");
}

#[test]
fn azures_own_lease_on_a_blob_is_no_lost_race() {
    let (server, leases) = by_sas();
    let answers = [absent(), refusal(412, "LeaseIdMissing")];
    assert_fails(server.play(&answers, leases.acquire("a", unrenewed())), Denied, "LeaseIdMissing");
}

#[test]
fn a_key_that_azure_would_alter_is_refused_before_the_commit_point() {
    let (server, leases) = by_sas();
    let lease = server.play(&[absent(), written()], leases.acquire("a", unrenewed())).unwrap();
    for key in ["a\\b", "a./b", "a.", "a\u{ffff}"] {
        assert_fails(
            server.play(&[], lease.commit([Change::put(key, "1")], CommitOptions::new())),
            Invalid,
            "Azure alters",
        );
    }
    let commit = lease.commit([Change::put("d/a./b", "1")], CommitOptions::new());
    assert_fails(server.play(&[], commit), Invalid, "The key's segment \"a.\" has");
}

#[test]
fn a_listing_follows_its_marker_and_leaves_out_folders() {
    let (server, leases) = by_sas();
    let blob = |name, kind| {
        let properties = format!("<Content-Length>0</Content-Length><ResourceType>{kind}</ResourceType>");
        format!("<Blob><Name>bucket-lease/leases/{name}</Name><Properties>{properties}</Properties></Blob>")
    };
    let first = listing(&blob("folder", "directory"), "<NextMarker>2!a=</NextMarker>");
    let answers = [first, listing(&blob("a.json", "file"), "<NextMarker />"), absent()];
    server.play(&answers, leases.list(Kind::Lease, "").try_collect::<Vec<_>>()).unwrap();
    assert!(server.sent(1).url.contains("&marker=2%21a%3D&"));
    assert!(server.sent(2).url.contains("/leases/a.json?"));
}

#[test]
fn a_page_that_is_not_understood_is_never_an_empty_one() {
    let (server, leases) = by_sas();
    let stray = "<Blob><Name>elsewhere</Name><Properties><Content-Length>0</Content-Length></Properties></Blob>";
    let cut = answer(200, &[], "<EnumerationResults><Blobs></Blobs><NextMarker />");
    let answers = [listing("", ""), listing(stray, "<NextMarker />"), cut, listing("", "<NextMarker />")];
    server.play(&answers, leases.list(Kind::Lease, "").try_collect::<Vec<_>>()).unwrap();
}

/// What an account with a hierarchical namespace says of a `file` or a `directory`.
fn resource(kind: &str) -> Answer {
    answer(200, &[DATE, ("etag", "\"0x1\""), ("x-ms-resource-type", kind)], "")
}

/// Of the lease's pending directories. A path with a final slash is a folder.
fn pending(paths: &[&str]) -> Answer {
    let blob = |path: &&str| {
        let (name, kind) = path.strip_suffix('/').map_or((*path, "file"), |name| (name, "directory"));
        let properties = format!("<Content-Length>0</Content-Length><ResourceType>{kind}</ResourceType>");
        format!("<Blob><Name>bucket-lease/pending/a/{name}</Name><Properties>{properties}</Properties></Blob>")
    };
    listing(&paths.iter().map(blob).collect::<String>(), "<NextMarker />")
}

#[test]
fn a_folder_a_blob_in_a_folders_place_and_a_lacking_right_are_refused_before_the_commit_point() {
    let commit = |answers: &[Answer], code, words| {
        let (server, leases) = by_sas();
        let lease = server.play(&[absent(), written()], leases.acquire("a", unrenewed())).unwrap();
        assert_fails(server.play(answers, lease.commit([Change::put("d/k", "1")], CommitOptions::new())), code, words);
        server
    };
    commit(&[resource("directory")], Invalid, "\"d/k\" is a folder");

    let (wrong_version, denied) = (refusal(412, "ConditionNotMet"), refusal(403, "AuthorizationPermissionMismatch"));
    // Each new client stages under the same key.
    let url = commit(&[absent(), denied.clone()], Denied, "write permission").sent(1).url;
    let staged = [absent(), written(), pending(&[pending_path(&url)]), absent()];
    commit(&[&staged[..], &[wrong_version, resource("file"), pending(&[])]].concat(), Invalid, "\"d\" is a blob");
    commit(&[&staged[..], &[denied, pending(&[])]].concat(), Denied, "write permission for \"d/k.");
}

fn pending_path(url: &str) -> &str {
    url.split_once("/pending/a/").unwrap().1.split('?').next().unwrap()
}

#[test]
fn a_published_commit_and_an_abandoned_one_leave_no_folders() {
    let (server, leases) = by_sas();
    let term = r#"{"token":7,"label":"","end":"released","last_write":"w"}"#;
    let record = format!(r#"{{"format":2,"name":"a","token":7,"write":"w","history":[{term}],"pending":"7-b"}}"#);
    let record = answer(200, &[DATE, ("etag", "\"0x1\"")], &record);
    let left = pending(&["6-a/", "6-a/put/", "6-a/put/k", "7-b/", "7-b/put/", "7-b/put/d/", "8-c/"]);
    let mut answers = vec![record.clone(), written(), left.clone(), record, left];
    answers.extend(vec![answer(202, &[], ""); 6]);
    server.play(&answers, leases.acquire("a", unrenewed())).unwrap();
    let deleted = Vec::from_iter((5..11).map(|index| server.sent(index)).map(|request| {
        assert_eq!(request.method, "DELETE");
        pending_path(&request.url).to_owned()
    }));
    assert_eq!(deleted, ["6-a/put/k", "7-b/put/d", "6-a/put", "7-b/put", "6-a", "7-b"]);
}
