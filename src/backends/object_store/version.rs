//! An ETag and a version id as one version: `<id>:<ETag>`, where the id is percent-encoded and either may be empty.

use crate::base::error::{Error, ErrorCode};
use crate::store::StoreError;
use object_store::UpdateVersion;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// Google takes generation 0 to mean "absent".
pub(super) const UNUSED: &str = "1:\"00000000000000000000000000000000\"";

pub(super) fn encode(e_tag: Option<&str>, id: Option<&str>) -> Result<String, StoreError> {
    let e_tag = e_tag.unwrap_or_default();
    // Google's conditions need its generation, which is a number. Other stores go by the ETag, and one that gave its
    // id on writes and not on reads would make an unchanged key look changed.
    let id = id.filter(|id| e_tag.is_empty() || id.parse::<u64>().is_ok()).unwrap_or_default();
    if e_tag.is_empty() && id.is_empty() {
        let message = "This ObjectStore gives no ETag and no version, so a write cannot be conditional. Use one that \
                       has conditional puts, such as AmazonS3.";
        return Err(StoreError::Lasting(Error::new(ErrorCode::UnsafeStore, message)));
    }
    Ok(format!("{}:{e_tag}", utf8_percent_encode(id, NON_ALPHANUMERIC)))
}

/// Text that [`encode`] did not make is taken for an ETag, which the store will then refuse.
pub(super) fn decode(version: &str) -> UpdateVersion {
    let (id, e_tag) = version.split_once(':').unwrap_or(("", version));
    let present = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    UpdateVersion { e_tag: present(e_tag), version: present(&percent_decode_str(id).decode_utf8_lossy()) }
}
