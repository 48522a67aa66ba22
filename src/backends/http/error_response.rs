//! What an error response says, and what the user should change.

use super::ask::Ask;
use super::credentials::Credentials;
use super::dates::{http_date, iso_date};
use super::meaning::Meaning;
use super::service::Service;
use super::transport::HttpResponse;
use super::xml;
use crate::base::error::{Error, ErrorCode, quoted};
use crate::store::{Condition, StoreError};

/// No word is this long, but a signature is, and so is a token in any encoding.
const SECRET_LIKE_BYTES: usize = 32;

/// Error documents repeat the key id and the signed request, token included. Nothing else of them is kept.
pub(crate) struct ErrorResponse {
    pub(crate) status: u16,
    pub(crate) meaning: Meaning,
    pub(crate) server_time: Option<u64>,
    code: String,
    pub(crate) message: String,
    region: Option<String>,
    web_page: bool,
}

impl ErrorResponse {
    /// From a store whose errors are XML documents. `None` if the response is a success.
    pub(crate) fn of(response: &HttpResponse, ask: Ask<'_>, meaning: fn(&str) -> Meaning) -> Option<Self> {
        let success = (200..300).contains(&response.status);
        if response.status == 304 && matches!(ask, Ask::Get(get) if get.known_version.is_some()) {
            return None;
        }
        if success && !matches!(ask, Ask::Copy(_)) {
            return None;
        }
        let document = xml::parse(response.bytes(), "Error");
        if success && document.is_none() {
            return None;
        }
        let document = document.unwrap_or_default();
        let (code, message) = (document.text("Code").unwrap_or_default(), document.text("Message").unwrap_or_default());
        let mut failure = Self::new(response, meaning(code), code.to_owned(), message.to_owned());
        failure.server_time = failure.server_time.or_else(|| iso_date(document.text("ServerTime")?));
        failure.region = response.header("x-amz-bucket-region").or(document.text("Region")).map(str::to_owned);
        Some(failure)
    }

    pub(crate) fn new(response: &HttpResponse, meaning: Meaning, code: String, message: String) -> Self {
        let (status, server_time) = (response.status, response.header("date").and_then(http_date));
        Self { status, meaning, server_time, code, message, region: None, web_page: response.is_web_page() }
    }

    pub(crate) fn fault(
        &self,
        service: &Service,
        permission: &str,
        ask: Ask<'_>,
        credentials: &Credentials,
    ) -> StoreError {
        let ((key, _), write) = (ask.target(), ask.condition().is_some());
        let conditional = ask.condition().is_some_and(|condition| condition != Condition::Always);
        let said = self.summary(credentials);
        let error = |code, advice: &str| Error::new(code, format!("{advice} {said}"));
        let fatal = |code, advice: &str| StoreError::Rejected(error(code, advice));
        let (words, place, bucket) = (service.words, service.words.place, quoted(&service.name));
        let right_region = self.region.as_deref().filter(|region| !region.is_empty() && *region != service.region);

        match (self.meaning, self.status) {
            (Meaning::NotImplemented, _) | (Meaning::Unknown, 501) if conditional => fatal(
                ErrorCode::UnsafeStore,
                "The store does not support conditional writes, so it cannot keep two holders apart. Use one that does.",
            ),
            (Meaning::NotImplemented | Meaning::HeaderNotImplemented, _) | (_, 501) => fatal(
                ErrorCode::Misconfigured,
                "The store lacks a feature. Remove any write header that it does not support, and check that it has \
                 conditional writes.",
            ),
            // Whatever the code, the write may have landed.
            (_, 408 | 499..) | (Meaning::TryAgain, _) => StoreError::transient(said),
            (Meaning::OverCapacity, _) => StoreError::transient(format!(
                "The {place} {bucket} is over its capacity, or the partition that this prefix's records share is. Raise \
                 the capacity, or spread the names over prefixes that differ in their first folder. {said}"
            )),
            (_, 429) if write => StoreError::Throttled,
            (Meaning::ConditionFailed | Meaning::NoKey, _) if write => StoreError::ConditionFailed,
            (meaning, 304 | 412) if write && meaning != Meaning::Locked => StoreError::ConditionFailed,
            (Meaning::ClockSkewed, _) => StoreError::transient(format!("Set this machine's clock right. {said}")),
            (Meaning::NoBucket, _) => {
                fatal(ErrorCode::Misconfigured, &format!("The {place} {bucket} does not exist{}", service.if_missing))
            }
            (Meaning::WrongRegion, _) | (_, 0 | 300..=399) => {
                let advice = match right_region {
                    Some(region) => format!(
                        "The bucket {bucket} is in another region. Set the region to {}.",
                        shown(region, credentials)
                    ),
                    None => {
                        format!("The request went to the wrong place. Check the {place}'s region and the endpoint.")
                    }
                };
                fatal(ErrorCode::Misconfigured, &advice)
            }
            (Meaning::SessionExpired, _) => fatal(
                ErrorCode::Denied,
                "The session token has expired. Renew the credentials, or pass a provider that does.",
            ),
            (Meaning::BadCredentials, _) | (_, 401) => {
                fatal(ErrorCode::Denied, &format!("The store refused the credentials. Check {}.", words.credentials))
            }
            (Meaning::Locked, _) => fatal(
                ErrorCode::Denied,
                &format!("A {place} lock covers {}. Narrow the lock rule, or use another prefix.", quoted(key)),
            ),
            (Meaning::OverQuota, _) => fatal(
                ErrorCode::Misconfigured,
                &format!("The {place} {bucket} is over its quota. Delete objects, or raise the quota."),
            ),
            (Meaning::Archived, _) => fatal(
                ErrorCode::Denied,
                &format!("{} is archived, so it cannot be read. Restore it first.", quoted(key)),
            ),
            (Meaning::HasDependents, _) => fatal(
                ErrorCode::Invalid,
                &format!("{} has snapshots, or is a folder with keys in it. Delete those first.", quoted(key)),
            ),
            (Meaning::NotAllowed, _) | (_, 403) => StoreError::Forbidden(error(
                ErrorCode::Denied,
                &format!(
                    "The credentials need {permission} for {} in the {place} {bucket}.{}",
                    quoted(key),
                    words.granting
                ),
            )),
            (Meaning::BadObject, _) | (_, 413) => {
                fatal(ErrorCode::Invalid, &format!("The store will not take the key or the size of {}.", quoted(key)))
            }
            // Something in front of the store may have said 404 after passing the write on.
            (_, 404) if self.web_page && self.code.is_empty() => web_page(words.api, self.status),
            (_, 404) if write => StoreError::transient(format!("Check the endpoint. {said}")),
            (_, ..300 | 409 | 412 | 416 | 425 | 429) => StoreError::transient(said),
            _ if self.code.is_empty() => fatal(
                ErrorCode::Misconfigured,
                &format!("The endpoint does not answer as {} does. Check its host, port and path.", words.api),
            ),
            _ => fatal(ErrorCode::Misconfigured, &format!("Check {}.", words.settings)),
        }
    }

    fn summary(&self, credentials: &Credentials) -> String {
        let said = match (self.status, self.code.as_str()) {
            // All that a browser shows of one.
            (0, _) => "with a redirect".to_owned(),
            (status, "") => status.to_string(),
            (status, code) => {
                let code = if self.meaning == Meaning::Unknown { shown(code, credentials) } else { code.to_owned() };
                format!("{status} {code}: {}", shown(&self.message, credentials))
            }
        };
        format!("The store answered {said}.")
    }
}

/// Whatever sent the page may have passed a write on.
pub(crate) fn web_page(api: &str, status: u16) -> StoreError {
    StoreError::Lasting(Error::new(
        ErrorCode::Misconfigured,
        format!(
            "The endpoint does not answer as {api} does: it sent a web page, with the status {status}. Check its host, \
             port and path, which must be the {api} API's and not a console's, and any proxy on the way."
        ),
    ))
}

/// A server's text in quotes, without the credentials or anything that looks like a secret.
fn shown(text: &str, credentials: &Credentials) -> String {
    let mut out = String::new();
    let mut run = 0;
    for c in credentials.hidden_in(text).chars() {
        run = if c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=' | '%') { run + 1 } else { 0 };
        if run < SECRET_LIKE_BYTES {
            out.push(c);
        } else if run == SECRET_LIKE_BYTES {
            out.truncate(out.len() + 1 - run);
            out.push('…');
        }
    }
    quoted(&out)
}
