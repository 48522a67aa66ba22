//! The Blob service's requests and responses.

use super::account::Scheme;
use super::{listing, metadata, signing};
use crate::backends::http::ask::Ask;
use crate::backends::http::credentials::Credentials;
use crate::backends::http::dates::signing_time;
use crate::backends::http::dialect::Dialect;
use crate::backends::http::error_response::ErrorResponse;
use crate::backends::http::meaning::Meaning;
use crate::backends::http::reply;
use crate::backends::http::request::{self, Names};
use crate::backends::http::service::Words;
use crate::backends::http::transport::{HttpRequest, HttpResponse};
use crate::base::error::{Error, Result, quoted};
use crate::store::{Attributes, GetReply, ListReply, Obstacles, StoreError};

/// Late enough that a listing marks folders.
const API_VERSION: &str = "2021-08-06";

pub(super) const WORDS: Words = Words {
    api: "Azure Blob",
    place: "container",
    credentials: "the account key, SAS or token: that it is for this account and container, and has not expired, and \
                  that the account's firewall lets this caller in",
    settings: "the container and the endpoint",
    granting: " The role Storage Blob Data Contributor has all that is needed, except for tags.",
};

const NAMES: Names = Names {
    api: WORDS.api,
    metadata: "x-ms-meta-",
    stored: "x-ms-blob-",
    tags: Some(("Tags", "x-ms-tags")),
    version: "ETag",
    exposing: "the exposed headers of the account's CORS rule",
};

pub(super) struct AzureDialect {
    /// The container's, with no final slash.
    pub(super) url: String,
    pub(super) scheme: Scheme,
}

impl Dialect for AzureDialect {
    fn request(&self, ask: Ask<'_>) -> Result<HttpRequest> {
        let mut request = request::build(&NAMES, &self.url, ask)?;
        if !matches!(ask, Ask::List(_)) {
            check_key(ask.target().0)?;
        }
        match ask {
            Ask::List(list) => request.url.extend(["?", &listing::query(list)]),
            Ask::Copy(_) => return Err(Error::invalid("This store cannot copy.")),
            Ask::Put(_) => request.add("x-ms-blob-type", "BlockBlob"),
            Ask::Tags(_) => request.url.push_str("?comp=tags"),
            _ => {}
        }
        for (name, _) in &mut request.headers {
            if let Some(given) = name.strip_prefix(NAMES.metadata) {
                *name = [NAMES.metadata, &metadata::stored_name(given)].concat();
            }
        }
        request::add_etag_condition(&mut request, "", ask);
        Ok(request)
    }

    fn sign(&self, request: &mut HttpRequest, credentials: &Credentials, at_ms: u64) -> Result<()> {
        // `Range` would be signed, and browsers and Cloudflare may rewrite it on the way.
        for (name, _) in request.headers.iter_mut().filter(|(name, _)| name == "range") {
            *name = "x-ms-range".to_owned();
        }
        request.add("x-ms-date", &httpdate::fmt_http_date(signing_time(at_ms)));
        request.add("x-ms-version", API_VERSION);
        match &self.scheme {
            Scheme::SharedKey { account, key } => signing::sign(request, account, key)?,
            Scheme::Sas(query) => request.url.extend([if request.url.contains('?') { "&" } else { "?" }, query]),
            Scheme::Bearer => request.add("authorization", &["Bearer ", &credentials.secret].concat()),
        }
        Ok(())
    }

    fn failure(&self, response: &HttpResponse, ask: Ask<'_>) -> Option<ErrorResponse> {
        let mut failure = ErrorResponse::of(response, ask, meaning)?;
        // The other lines are the request's id and time.
        failure.message.truncate(failure.message.find('\n').unwrap_or(failure.message.len()));
        Some(failure)
    }

    fn reply(&self, ask: Ask<'_>, response: &HttpResponse) -> Result<GetReply, StoreError> {
        // Not the access tier, which a read does not give and a put leaves as it is.
        let mut reply = reply::read(&NAMES, ask, response, || {
            let mut values = reply::headers_named(response, &["x-ms-encryption-scope"]);
            let language = response.header("content-language");
            values.extend(language.map(|value| (format!("{}content-language", NAMES.stored), value.to_owned())));
            let tagged = reply::counts_any(response, "x-ms-tag-count");
            Attributes { values, tagged, unkeepable: None, obstacles: obstacles(response) }
        })?;
        if let Some(object) = &mut reply.object {
            object.headers.metadata.iter_mut().for_each(|(name, _)| *name = metadata::given_name(name));
        }
        Ok(reply)
    }

    fn page(&self, prefix: &str, body: &[u8]) -> Option<ListReply> {
        listing::page(body, prefix)
    }

    fn permission(&self, ask: Ask<'_>) -> &'static str {
        match ask {
            Ask::Get(_) => "the read permission",
            Ask::Tags(_) => "the tags permission, which the role Storage Blob Data Owner adds,",
            Ask::Put(put) if put.headers.attributes.tagged => "the write and tags permissions",
            Ask::Put(_) | Ask::Copy(_) => "the write permission",
            Ask::Delete(_) => "the delete permission",
            Ask::List(_) => "the list permission",
        }
    }
}

fn obstacles(response: &HttpResponse) -> Obstacles {
    let advice = |header, value, advice| (response.header(header) == Some(value)).then_some(advice);
    // Only an account with a hierarchical namespace gives this header.
    let folder = advice("x-ms-resource-type", "directory", "is a folder. Use another key.");
    let to_nest = advice("x-ms-resource-type", "file", "is a blob, so it cannot be a folder too. Use other keys.");
    let to_delete = folder.or(advice("x-ms-lease-status", "locked", "is under one of Azure's own leases. Break that."));
    let archived =
        advice("x-ms-access-tier", "Archive", "is archived. Rehydrate it, or delete it in an earlier commit.");
    Obstacles { to_write: to_delete.or(archived), to_delete, to_nest }
}

fn meaning(code: &str) -> Meaning {
    match code {
        "BlobNotFound" => Meaning::NoKey,
        // The last is for an account that does not exist.
        "ContainerNotFound" | "ContainerBeingDeleted" | "ResourceNotFound" => Meaning::NoBucket,
        // A lost create comes as 409, which otherwise means to try again.
        "ConditionNotMet" | "BlobAlreadyExists" => Meaning::ConditionFailed,
        // The second is also what the account's firewall says.
        "AuthenticationFailed"
        | "AuthorizationFailure"
        | "InvalidAuthenticationInfo"
        | "KeyBasedAuthenticationNotPermitted" => Meaning::BadCredentials,
        // The first comes as 412, and no retry gets past it: someone has taken Azure's own lease on the blob.
        "LeaseIdMissing" | "BlobImmutableDueToPolicy" | "BlobImmutableDueToLegalHold" => Meaning::Locked,
        "BlobArchived" => Meaning::Archived,
        // These come as 409 too, and last.
        "SnapshotsPresent" | "DirectoryIsNotEmpty" => Meaning::HasDependents,
        "InvalidBlobType" | "InvalidMetadata" | "MetadataTooLarge" => Meaning::BadObject,
        _ => Meaning::Unknown,
    }
}

/// Azure would keep it under another name, or list it encoded, and a commit would then miss it.
fn check_key(key: &str) -> Result<()> {
    let is_altered = |part: &&str| part.contains(['\\', '\u{fffe}', '\u{ffff}']) || part.ends_with('.');
    // Not the whole key, which may be where a commit stages the caller's.
    key.split('/').find(is_altered).map_or(Ok(()), |part| {
        let problem = "has a backslash, U+FFFE or U+FFFF, or ends with a dot";
        Err(Error::invalid(format!("The key's segment {} {problem}, which Azure alters. Rename it.", quoted(part))))
    })
}
