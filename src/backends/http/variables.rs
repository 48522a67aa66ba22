//! The variables by which vendors' SDKs find an endpoint, for a store that was given none.

use super::endpoint::Endpoint;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::setting::refuse_leftovers;

const IGNORE: &str = "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS";

/// Looks up a variable of the environment.
pub(crate) type Variables = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// There are none on wasm.
pub(crate) fn of_process() -> Variables {
    Box::new(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
}

/// An empty variable is not set.
fn read(variables: &Variables, name: &str) -> Result<Option<String>> {
    let value = variables(name).unwrap_or_default();
    refuse_leftovers(name, &value)?;
    Ok(Some(value.trim_ascii().to_owned()).filter(|value| !value.is_empty()))
}

/// Its error names the variable, which the caller may not know to be set.
fn checked(name: &str, url: String) -> Result<String> {
    match Endpoint::parse(&url) {
        Ok(_) => Ok(url),
        Err(error) => Err(error.wrap(ErrorCode::Invalid, &[name, " cannot be used."].concat())),
    }
}

pub(crate) fn ignores_aws_endpoints(variables: &Variables) -> Result<bool> {
    let Some(value) = read(variables, IGNORE)? else { return Ok(false) };
    value.to_ascii_lowercase().parse().map_err(|_| Error::invalid([IGNORE, " must be true or false."].concat()))
}

/// `service` is `S3` or `DYNAMODB`.
pub(crate) fn aws_endpoint(service: &str, variables: &Variables) -> Result<Option<String>> {
    if ignores_aws_endpoints(variables)? {
        return Ok(None);
    }
    for name in [&["AWS_ENDPOINT_URL_", service].concat(), "AWS_ENDPOINT_URL"] {
        if let Some(url) = read(variables, name)? {
            return checked(name, url).map(Some);
        }
    }
    Ok(None)
}

/// Google's SDKs take a bare host and port for plain HTTP. Some are given the JSON API's path too.
#[cfg(feature = "gcs")]
pub(crate) fn google_emulator(variables: &Variables) -> Result<Option<String>> {
    const NAME: &str = "STORAGE_EMULATOR_HOST";
    let Some(text) = read(variables, NAME)? else { return Ok(None) };
    let host = text.trim_end_matches('/').trim_end_matches("/storage/v1");
    checked(NAME, [if host.contains("://") { "" } else { "http://" }, host].concat()).map(Some)
}
