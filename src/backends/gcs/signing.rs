//! Google's V4 signature with an HMAC key.
//!
//! `aws-sigv4` cannot make it: it has AWS's names built in, and a request that is signed with those may have no
//! `x-goog-` header.

use crate::backends::http::credentials::Credentials;
use crate::backends::http::dates::signing_time;
use crate::backends::http::hmac::hmac_sha256;
use crate::backends::http::request::url_parts;
use crate::backends::http::sigv4::UNSIGNED;
use crate::backends::http::transport::HttpRequest;
use crate::base::digest::{sha256, sha256_hex};
use crate::base::error::Result;
use std::collections::BTreeMap;

const ALGORITHM: &str = "GOOG4-HMAC-SHA256";

/// The URL must be in canonical form: encoded once, with its query in order.
pub(super) fn sign(request: &mut HttpRequest, credentials: &Credentials, at_ms: u64) -> Result<()> {
    let mut time = humantime::format_rfc3339_seconds(signing_time(at_ms)).to_string();
    time.retain(|mark| !matches!(mark, '-' | ':'));
    let payload = request.body.bytes().map_or("UNSIGNED-PAYLOAD".to_owned(), |bytes| hex::encode(sha256(bytes)));
    request.add("x-goog-date", &time);
    request.add("x-goog-content-sha256", &payload);

    let [host, path, query] = url_parts(&request.url)?;
    let headers = request.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let signed: BTreeMap<_, _> =
        headers.filter(|(name, _)| !UNSIGNED.contains(name)).chain([("host", &*host)]).collect();
    // A run of spaces counts as one.
    let tidy = |value: &str| Vec::from_iter(value.split_ascii_whitespace()).join(" ");
    let lines: String = signed.iter().map(|(name, value)| format!("{name}:{}\n", tidy(value))).collect();
    let names = Vec::from_iter(signed.into_keys()).join(";");
    let canonical = format!("{}\n{path}\n{query}\n{lines}\n{names}\n{payload}", request.method);

    let scope = format!("{time:.8}/auto/storage/goog4_request");
    let mut key = ["GOOG4", &credentials.secret].concat().into_bytes();
    for part in scope.split('/') {
        key = hmac_sha256(&key, part).into();
    }
    let signature =
        hex::encode(hmac_sha256(&key, &format!("{ALGORITHM}\n{time}\n{scope}\n{}", sha256_hex(&canonical))));
    let id = &credentials.id;
    request.add(
        "authorization",
        &format!("{ALGORITHM} Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"),
    );
    Ok(())
}
