//! Keys, and where they come from.

use super::token::{MAX_TOKEN_BYTES, TokenProvider, checked_token};
use crate::base::error::{Error, Result};
use crate::base::host::{BoxFuture, MaybeSend, MaybeSync};
use std::fmt;

const MAX_KEY_BYTES: usize = 1024;
const LONGEST_DUMMY_KEY: usize = 4;

/// An access key. White space around each part is dropped, and `Debug` shows none of them.
#[derive(Clone)]
pub struct Credentials {
    pub(crate) id: String,
    pub(crate) secret: String,
    pub(crate) token: Option<String>,
}

/// A source of credentials that may change. [`Credentials`] is one that never does.
pub trait CredentialsProvider: MaybeSend + MaybeSync {
    /// Asked before every request, so cache what is slow to get. `refresh` is true when the store has just said that
    /// the last answer has expired.
    ///
    /// An error with the code [`Unavailable`](crate::ErrorCode::Unavailable) is retried. Any other ends the operation.
    fn credentials(&self, refresh: bool) -> BoxFuture<'_, Result<Credentials>>;
}

/// Where a store gets what proves who is calling.
#[cfg_attr(not(feature = "azure"), allow(dead_code, reason = "only some stores take each"))]
pub(crate) enum Source {
    Keys(Box<dyn CredentialsProvider>),
    /// Gives the token as the secret.
    Token(Box<dyn TokenProvider>),
    /// Checked when the store was built.
    Fixed(Credentials),
}

impl Source {
    pub(super) async fn get(&self, refresh: bool) -> Result<Credentials> {
        match self {
            Self::Keys(provider) => {
                let keys = provider.credentials(refresh).await?;
                keys.validate().map(|()| keys)
            }
            Self::Token(provider) => checked_token(&provider.token(refresh).await?).map(Credentials::secret_alone),
            Self::Fixed(credentials) => Ok(credentials.clone()),
        }
    }
}

impl Credentials {
    /// From an access key id and its secret.
    pub fn new(id: impl Into<String>, secret: impl Into<String>) -> Self {
        Self { id: trimmed(&id.into()), secret: trimmed(&secret.into()), token: None }
    }

    /// Adds the token that comes with temporary credentials. An empty one counts as none.
    #[must_use]
    pub fn session_token(self, token: impl Into<String>) -> Self {
        Self { token: Some(trimmed(&token.into())).filter(|token| !token.is_empty()), ..self }
    }

    /// A secret that is no access key, such as a bearer token.
    pub(crate) fn secret_alone(secret: &str) -> Self {
        Self::new("", secret)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let fits = |text: &str, max| (1..=max).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_graphic());
        // The secret goes in no header, and self-hosted stores allow it to be a phrase.
        let secret_fits =
            (1..=MAX_KEY_BYTES).contains(&self.secret.len()) && !self.secret.bytes().any(|b| b.is_ascii_control());
        let part = if !fits(&self.id, MAX_KEY_BYTES) {
            "access key id"
        } else if !secret_fits {
            "secret access key"
        } else if self.token.as_deref().is_some_and(|token| !fits(token, MAX_TOKEN_BYTES)) {
            "session token"
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!(
            "The {part} is empty, too long, or has a line break or another stray character in it. Copy it again."
        )))
    }

    /// `text` without any part of these credentials.
    pub(crate) fn hidden_in(&self, text: &str) -> String {
        let parts = [self.token.as_ref(), Some(&self.secret), Some(&self.id)];
        let parts = parts.into_iter().flatten().filter(|part| !part.is_empty());
        parts.fold(text.to_owned(), |text, part| hide(part, &text))
    }
}

/// An emulator's key is often a letter or two. Inside a longer word, those are no echo of it.
fn hide(key: &str, text: &str) -> String {
    let (mut shown, mut end) = (String::new(), 0);
    for (at, _) in text.match_indices(key) {
        let is_letter = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphabetic);
        if key.len() > LONGEST_DUMMY_KEY || !(is_letter(at.wrapping_sub(1)) || is_letter(at + key.len())) {
            shown.extend([&text[end..at], "…"]);
            end = at + key.len();
        }
    }
    shown + &text[end..]
}

fn trimmed(text: &str) -> String {
    text.trim_ascii().to_owned()
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

impl CredentialsProvider for Credentials {
    fn credentials(&self, _refresh: bool) -> BoxFuture<'_, Result<Credentials>> {
        Box::pin(std::future::ready(Ok(self.clone())))
    }
}

pub(crate) fn default_provider() -> Result<Box<dyn CredentialsProvider>> {
    #[cfg(not(target_family = "wasm"))]
    return Ok(Box::new(Environment));
    #[cfg(target_family = "wasm")]
    Err(Error::invalid("There are no AWS_* variables on wasm. Pass credentials."))
}

/// Read each time, because Lambda replaces them while a process lives.
#[cfg(not(target_family = "wasm"))]
struct Environment;

#[cfg(not(target_family = "wasm"))]
impl CredentialsProvider for Environment {
    fn credentials(&self, _refresh: bool) -> BoxFuture<'_, Result<Credentials>> {
        Box::pin(std::future::ready(from_variables(&|name| std::env::var(name).ok())))
    }
}

#[cfg(not(target_family = "wasm"))]
pub(crate) fn from_variables(variable: &dyn Fn(&str) -> Option<String>) -> Result<Credentials> {
    let (Some(id), Some(secret)) = (variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")) else {
        return Err(Error::invalid(
            "There are no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or pass credentials. \
             Lambda with SnapStart, containers and EC2 set no such variables: there, pass `AwsCredentials`, from the \
             `aws-credentials` feature.",
        ));
    };
    Ok(Credentials::new(id, secret).session_token(variable("AWS_SESSION_TOKEN").unwrap_or_default()))
}
