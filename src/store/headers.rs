//! The headers that an object is stored with.

use crate::base::error::{Error, Result, quoted};

/// Metadata names that start with this are the library's own.
const RESERVED: &str = "bucket-lease-";
/// S3 allows 2 KiB; the rest is kept for write ids.
const MAX_METADATA_BYTES: usize = 1024;
const MAX_HEADER_BYTES: usize = 1024;

/// The headers that an object is stored and served with. Values are printable ASCII.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObjectHeaders {
    /// `Content-Type`.
    pub content_type: Option<String>,
    /// `Cache-Control`.
    pub cache_control: Option<String>,
    /// `Content-Encoding`. The body must be encoded already.
    pub content_encoding: Option<String>,
    /// `Content-Disposition`.
    pub content_disposition: Option<String>,
    /// User metadata, up to 1 KiB in all. Names are lower-case letters, digits and hyphens.
    pub metadata: Vec<(String, String)>,
}

impl ObjectHeaders {
    /// No headers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets `Content-Type`.
    pub fn content_type(self, value: impl Into<String>) -> Self {
        Self { content_type: Some(value.into()), ..self }
    }

    /// Sets `Cache-Control`.
    pub fn cache_control(self, value: impl Into<String>) -> Self {
        Self { cache_control: Some(value.into()), ..self }
    }

    /// Sets `Content-Encoding`.
    pub fn content_encoding(self, value: impl Into<String>) -> Self {
        Self { content_encoding: Some(value.into()), ..self }
    }

    /// Sets `Content-Disposition`.
    pub fn content_disposition(self, value: impl Into<String>) -> Self {
        Self { content_disposition: Some(value.into()), ..self }
    }

    /// Sets one entry of user metadata.
    pub fn metadata(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let name = name.into();
        self.metadata.retain(|(other, _)| *other != name);
        self.metadata.push((name, value.into()));
        self
    }

    /// The standard headers by their lower-case names.
    pub(crate) fn standard(&self) -> [(&'static str, &Option<String>); 4] {
        [
            ("content-type", &self.content_type),
            ("cache-control", &self.cache_control),
            ("content-encoding", &self.content_encoding),
            ("content-disposition", &self.content_disposition),
        ]
    }

    /// One of the library's own entries.
    pub(crate) fn own(&self, name: &str) -> Option<&str> {
        self.metadata.iter().find(|(key, _)| key.strip_prefix(RESERVED) == Some(name)).map(|(_, value)| value.as_str())
    }

    pub(crate) fn with_own(self, name: &str, value: &str) -> Self {
        self.metadata([RESERVED, name].concat(), value)
    }

    pub(crate) fn without_own(mut self) -> Self {
        self.metadata.retain(|(name, _)| !name.starts_with(RESERVED));
        self
    }

    /// Refuses whatever some store or runtime would reject or quietly change.
    pub(crate) fn validate(&self) -> Result<()> {
        for (name, value) in self.standard() {
            value.as_deref().map_or(Ok(()), |value| validate_value(name, value))?;
        }
        let mut size = 0;
        for (index, (name, value)) in self.metadata.iter().enumerate() {
            let plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
            let repeated = self.metadata[..index].iter().any(|(other, _)| other == name);
            if name.is_empty() || !plain || repeated || name.starts_with(RESERVED) {
                return Err(Error::invalid(format!(
                    "The metadata name {} will not do. Use lower-case letters, digits, - and _, each name once, and \
                     do not start with {RESERVED}",
                    quoted(name)
                )));
            }
            validate_value(name, value)?;
            size += name.len() + value.len();
            if size > MAX_METADATA_BYTES {
                return Err(Error::invalid("The metadata is over 1 KiB. Move some of it into the body."));
            }
        }
        Ok(())
    }
}

fn validate_value(name: &str, value: &str) -> Result<()> {
    let printable = value.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if printable && !value.is_empty() && value.len() <= MAX_HEADER_BYTES && value.trim_ascii() == value {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "The value of {} must be 1 to 1,024 printable ASCII characters with no space at either end. Percent-encode \
         anything else.",
        quoted(name)
    )))
}
