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
    pub(crate) attributes: Attributes,
}

/// What else a store keeps with an object, such as its storage class. Callers neither see nor set it, and a write over
/// the object carries it on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Attributes {
    /// As the backend that read them takes them in a put.
    pub(crate) values: Vec<(String, String)>,
    /// It has tags, which take a read of their own.
    pub(crate) tagged: bool,
    /// Something that it has and no put could carry on, in words.
    pub(crate) unkeepable: Option<String>,
    pub(crate) obstacles: Obstacles,
}

/// Why a commit could not be published at an object's key, each in words that follow the key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Obstacles {
    pub(crate) to_write: Option<&'static str>,
    pub(crate) to_delete: Option<&'static str>,
    /// To writing keys that have this one as their folder.
    pub(crate) to_nest: Option<&'static str>,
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

    #[cfg(any(feature = "gcs", feature = "object-store"))]
    pub(crate) fn without_own(mut self, name: &str) -> Self {
        self.metadata.retain(|(key, _)| key.strip_prefix(RESERVED) != Some(name));
        self
    }

    /// Only what a caller can set.
    pub(crate) fn into_public(mut self) -> Self {
        self.metadata.retain(|(name, _)| !name.starts_with(RESERVED));
        Self { attributes: Attributes::default(), ..self }
    }

    /// These with whatever `changes` sets. An empty value removes its header, or its entry of metadata.
    pub(crate) fn changed_by(self, changes: &Self) -> Result<Self> {
        let pick = |new: &Option<String>, old| new.clone().or(old).filter(|value| !value.is_empty());
        let Self { content_type, cache_control, content_encoding, content_disposition, mut metadata, attributes } =
            self;
        let size_before = size_of_metadata(&metadata);
        metadata.retain(|(name, _)| changes.metadata.iter().all(|(changed, _)| changed != name));
        metadata.extend(changes.metadata.iter().filter(|(_, value)| !value.is_empty()).cloned());
        // Another program may have gone over the limit already.
        if size_of_metadata(&metadata) > size_before.max(MAX_METADATA_BYTES) {
            let advice = "The metadata would be over 1 KiB with the entries that are kept. Remove some by giving \"\".";
            return Err(Error::invalid(advice));
        }
        Ok(Self {
            content_type: pick(&changes.content_type, content_type),
            cache_control: pick(&changes.cache_control, cache_control),
            content_encoding: pick(&changes.content_encoding, content_encoding),
            content_disposition: pick(&changes.content_disposition, content_disposition),
            metadata,
            attributes,
        })
    }

    /// Refuses whatever some store or runtime would reject or quietly change.
    pub(crate) fn validate(&self) -> Result<()> {
        self.validate_with(validate_value)
    }

    /// The same for what [`changed_by`](Self::changed_by) takes.
    pub(crate) fn validate_changes(&self) -> Result<()> {
        self.validate_with(|name, value| if value.is_empty() { Ok(()) } else { validate_value(name, value) })
    }

    fn validate_with(&self, validate_value: fn(&str, &str) -> Result<()>) -> Result<()> {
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

fn size_of_metadata(metadata: &[(String, String)]) -> usize {
    metadata.iter().map(|(name, value)| name.len() + value.len()).sum()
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
