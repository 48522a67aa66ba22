//! DynamoDB's requests and responses.

use super::clock::date_of_write;
use super::request::{operation, version_of};
use super::response::Document;
use crate::backends::http::credentials::Credentials;
use crate::backends::http::dialect::Dialect;
use crate::backends::http::error_response::ErrorResponse;
use crate::backends::http::request::MAX_PAGE_BYTES;
use crate::backends::http::service::Words;
use crate::backends::http::transport::{BodyUse, HttpRequest, HttpResponse};
use crate::backends::http::{reply, request, sigv4};
use crate::base::error::Result;
use crate::base::host::Host;
use crate::store::{Action, Fault, Object, Quirks, Reply};

pub(super) const WORDS: Words = Words {
    api: "DynamoDB",
    place: "table",
    credentials: sigv4::CHECK_KEYS,
    settings: "that the table's keys are the strings pk (partition) and sk (sort), and the endpoint",
    granting: " `bucket-lease policy` prints a policy.",
};

pub(super) struct DynamoDialect {
    pub(super) url: String,
    pub(super) table: String,
    pub(super) region: String,
}

impl Dialect for DynamoDialect {
    fn request(&self, key: &str, action: &Action<'_>, host: &dyn Host, quirks: &Quirks) -> Result<HttpRequest> {
        let (name, input) = operation(&self.table, key, action, date_of_write(host, quirks))?;
        let mut request = request::new("POST", self.url.clone());
        request.add("content-type", "application/x-amz-json-1.0");
        request.add("x-amz-target", &["DynamoDB_20120810.", name].concat());
        request.add("accept-encoding", "identity");
        // An item has up to 400 KB, which escapes can make six times as long.
        (request.response_limit, request.body_use) = (MAX_PAGE_BYTES, BodyUse::Parsed);
        request.body = input.into_bytes().into();
        Ok(request)
    }

    fn sign(&self, request: &mut HttpRequest, credentials: &Credentials, at_ms: u64) -> Result<()> {
        sigv4::sign(request, "dynamodb", &self.region, credentials, at_ms)
    }

    fn failure(&self, response: &HttpResponse, _: &Action<'_>) -> Option<ErrorResponse> {
        if response.status == 200 {
            return None;
        }
        let document = Document::of(response).unwrap_or_default();
        Some(ErrorResponse::new(response, document.meaning(), document.code(), document.message()))
    }

    fn reply(&self, key: &str, action: &Action<'_>, response: &HttpResponse) -> Result<Reply, Fault> {
        let unusable =
            || reply::unusable(WORDS.api, response, "with something other than DynamoDB's JSON. Check the endpoint.");
        let document = Document::of(response).filter(|document| document.code().is_empty()).ok_or_else(unusable)?;
        let mut reply = reply::without_object(response);
        match *action {
            Action::Put { body, .. } => reply.object = Some(Object { version: version_of(body), ..Object::default() }),
            Action::List { .. } => reply.page = document.page(key).ok_or_else(unusable)?,
            _ => reply.object = document.object(),
        }
        if let (Action::Get { limit, .. } | Action::GetIfChanged { limit, .. }, Some(object)) = (action, &reply.object)
            && object.body.size() > *limit
        {
            return Err(Fault::TooLarge);
        }
        Ok(reply)
    }

    fn permission(&self, action: &Action<'_>) -> &'static str {
        match action {
            Action::Get { .. } | Action::GetIfChanged { .. } | Action::Head | Action::Tags => "dynamodb:GetItem",
            Action::Put { .. } | Action::Copy { .. } => "dynamodb:PutItem",
            Action::Delete { .. } => "dynamodb:DeleteItem",
            Action::List { .. } => "dynamodb:Query",
        }
    }
}
