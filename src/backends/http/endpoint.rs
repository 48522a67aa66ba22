//! A server's address and a bucket's name, as people paste them. No message repeats one: a URL can hold a secret.

use crate::base::error::{Error, Result};
use crate::base::setting::refuse_leftovers;
use http::Uri;
use std::net::{Ipv4Addr, Ipv6Addr};

const MAX_ENDPOINT_BYTES: usize = 1024;

/// In the form that a URL parser leaves unchanged.
pub(crate) struct Endpoint {
    pub(crate) secure: bool,
    pub(crate) host: String,
    /// Empty, or with its colon.
    pub(crate) port: String,
    /// Empty, or with a first slash and no last one.
    pub(crate) path: String,
}

impl Endpoint {
    pub(crate) fn https(host: String) -> Self {
        Self { secure: true, host, port: String::new(), path: String::new() }
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        let malformed = || {
            Error::invalid(
                "The endpoint must be an http or https URL in ASCII, such as https://s3.example.com:9000, with no user \
                 name, password or query. The bucket and the credentials are settings of their own.",
            )
        };
        refuse_leftovers("The endpoint", text)?;
        let text = text.trim_ascii();
        let has_scheme = text.contains("://");
        let uri: Uri =
            if has_scheme { text.parse() } else { format!("https://{text}").parse() }.map_err(|_| malformed())?;
        let (Some(scheme @ ("http" | "https")), Some(host), Some(authority)) =
            (uri.scheme_str(), uri.host(), uri.authority())
        else {
            return Err(malformed());
        };
        let (secure, port) = (scheme == "https", uri.port_u16());
        // `Uri` drops a fragment, and takes a port that is out of range for none.
        if text.contains(['@', '?', '#']) || port.is_none() && authority != host {
            return Err(malformed());
        }
        let host_is_plain = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(ipv6) => ipv6.parse::<Ipv6Addr>().is_ok(),
            // URL parsers rewrite the short and octal forms of an address, and the signature would no longer fit.
            None if ends_in_number(host) => host.parse::<Ipv4Addr>().is_ok(),
            None => host.strip_suffix('.').unwrap_or(host).split('.').all(|label| made_of(label, b"-_")),
        };
        let mut clean_path = String::new();
        for segment in uri.path().split('/').filter(|segment| !segment.is_empty()) {
            if !made_of(segment, b"-._~") || matches!(segment, "." | "..") {
                return Err(malformed());
            }
            clean_path.extend(["/", segment]);
        }
        if !host_is_plain || text.len() > MAX_ENDPOINT_BYTES {
            return Err(malformed());
        }
        let endpoint = Self {
            secure,
            host: host.to_ascii_lowercase(),
            port: match (port, secure) {
                (None, _) | (Some(443), true) | (Some(80), false) => String::new(),
                (Some(port), _) => format!(":{port}"),
            },
            path: clean_path,
        };
        // A public name means https. Anything else is as likely to be plain http.
        if !has_scheme && (port.is_some() || endpoint.is_ip_address() || !host.contains('.')) {
            return Err(Error::invalid("Start the endpoint with http:// or https://."));
        }
        Ok(endpoint)
    }

    /// With no final slash.
    pub(crate) fn url(&self) -> String {
        [if self.secure { "https://" } else { "http://" }, &self.host, &self.port, &self.path].concat()
    }

    /// True if the path ended with `name`.
    pub(crate) fn drop_last_segment(&mut self, name: &str) -> bool {
        let parent = self.path.strip_suffix(name).and_then(|rest| rest.strip_suffix('/')).map(str::len);
        parent.inspect(|length| self.path.truncate(*length)).is_some()
    }

    pub(crate) fn is_ip_address(&self) -> bool {
        self.host.starts_with('[') || ends_in_number(&self.host)
    }
}

fn ends_in_number(host: &str) -> bool {
    let last = host.rsplit('.').find(|label| !label.is_empty());
    last.is_some_and(|label| label.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Without white space, `scheme` or a final slash. `what` starts a sentence.
pub(crate) fn bare_name<'a>(what: &str, text: &'a str, scheme: &str) -> Result<&'a str> {
    refuse_leftovers(what, text)?;
    let text = text.trim_ascii();
    let name = text.strip_prefix(scheme).unwrap_or(text);
    Ok(name.strip_suffix('/').unwrap_or(name))
}

/// Not empty, and nothing but ASCII letters, digits and `marks`.
pub(crate) fn made_of(text: &str, marks: &[u8]) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}
