//! DynamoDB's requests and responses.

use super::request::operation;
use super::response;
use crate::backends::http::ask::Ask;
use crate::backends::http::credentials::Credentials;
use crate::backends::http::dialect::Dialect;
use crate::backends::http::error_response::ErrorResponse;
use crate::backends::http::request::MAX_PAGE_BYTES;
use crate::backends::http::service::Words;
use crate::backends::http::transport::{BodyUse, HttpRequest, HttpResponse};
use crate::backends::http::{reply, request, sigv4};
use crate::base::error::Result;
use crate::base::time::Moment;
use crate::store::{GetReply, ListReply, StoreError, Try};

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
    fn request(&self, ask: Ask<'_>) -> Result<HttpRequest> {
        let Try { host, quirks, .. } = *ask.target().1;
        let (name, mut input) = operation(ask, quirks.get().clock.date_at(Moment::now(host)))?;
        input["TableName"] = self.table.as_str().into();
        let mut request = request::new("POST", self.url.clone());
        request.add("content-type", "application/x-amz-json-1.0");
        request.add("x-amz-target", &["DynamoDB_20120810.", name].concat());
        request.add("accept-encoding", "identity");
        // An item has up to 400 KB, which escapes can make six times as long.
        (request.response_limit, request.body_use) = (MAX_PAGE_BYTES, BodyUse::Parsed);
        request.body = input.to_string().into_bytes().into();
        Ok(request)
    }

    fn sign(&self, request: &mut HttpRequest, credentials: &Credentials, at_ms: u64) -> Result<()> {
        sigv4::sign(request, "dynamodb", &self.region, credentials, at_ms)
    }

    fn failure(&self, response: &HttpResponse, _: Ask<'_>) -> Option<ErrorResponse> {
        (response.status != 200).then(|| response::failure(response))
    }

    fn reply(&self, _: Ask<'_>, response: &HttpResponse) -> Result<GetReply, StoreError> {
        let unusable =
            || reply::unusable(WORDS.api, response, "with something other than DynamoDB's JSON. Check the endpoint.");
        let document = response::success(response.bytes()).ok_or_else(unusable)?;
        let mut reply = reply::without_object(response);
        reply.object = response::object(&document);
        Ok(reply)
    }

    fn page(&self, prefix: &str, body: &[u8]) -> Option<ListReply> {
        response::page(&response::success(body)?, prefix)
    }

    fn permission(&self, ask: Ask<'_>) -> &'static str {
        match ask {
            Ask::Get(_) | Ask::Tags(_) => "dynamodb:GetItem",
            Ask::Put(_) | Ask::Copy(_) => "dynamodb:PutItem",
            Ask::Delete(_) => "dynamodb:DeleteItem",
            Ask::List(_) => "dynamodb:Query",
        }
    }
}
