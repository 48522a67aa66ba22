//! What one service must say for the [`Client`](super::client::Client) to use it.

use super::ask::Ask;
use super::credentials::Credentials;
use super::error_response::ErrorResponse;
use super::transport::{HttpRequest, HttpResponse};
use crate::base::error::Result;
use crate::base::host::{MaybeSend, MaybeSync};
use crate::store::{GetReply, ListReply, StoreError};

/// Turns what a store is asked into HTTP requests, and responses into replies. It sends nothing.
pub(crate) trait Dialect: MaybeSend + MaybeSync {
    /// Not yet signed.
    fn request(&self, ask: Ask<'_>) -> Result<HttpRequest>;

    fn sign(&self, request: &mut HttpRequest, credentials: &Credentials, at_ms: u64) -> Result<()>;

    /// `None` if the response is a success.
    fn failure(&self, response: &HttpResponse, ask: Ask<'_>) -> Option<ErrorResponse>;

    /// What a success says of the object that was read or put.
    fn reply(&self, ask: Ask<'_>, response: &HttpResponse) -> Result<GetReply, StoreError>;

    /// An empty listing tells a commit that all is published, so a page that is not wholly understood is `None`.
    fn page(&self, prefix: &str, body: &[u8]) -> Option<ListReply>;

    /// What credentials need for this, in the vendor's words.
    fn permission(&self, ask: Ask<'_>) -> &'static str;

    /// Whether the store undid an object's encoding, since the request did not accept it.
    fn was_decoded(&self, _: &HttpResponse) -> bool {
        false
    }
}
