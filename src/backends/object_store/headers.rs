//! Headers as `object_store`'s attributes, and back.

use crate::store::{GetReply, ObjectHeaders};
use object_store::{Attribute, Attributes};

/// Those that [`ObjectHeaders`] has no field for.
const OTHERS: [(&str, Attribute); 2] = [("language", Attribute::ContentLanguage), ("class", Attribute::StorageClass)];

pub(super) fn to_attributes(headers: &ObjectHeaders, kept: &[(String, String)]) -> Attributes {
    let standard = [
        (Attribute::ContentType, &headers.content_type),
        (Attribute::CacheControl, &headers.cache_control),
        (Attribute::ContentEncoding, &headers.content_encoding),
        (Attribute::ContentDisposition, &headers.content_disposition),
    ];
    let standard = standard.into_iter().filter_map(|(attribute, value)| Some((attribute, value.clone()?)));
    let metadata = headers.metadata.iter().cloned().map(|(name, value)| (Attribute::Metadata(name.into()), value));
    let value_of = |name: &str| Some(kept.iter().find(|(other, _)| other == name)?.1.clone());
    let others = OTHERS.into_iter().filter_map(|(name, attribute)| Some((attribute, value_of(name)?)));
    standard.chain(metadata).chain(others).collect()
}

pub(super) fn with_attributes(reply: GetReply, attributes: &Attributes) -> GetReply {
    let others = OTHERS.into_iter().filter_map(|(name, attribute)| Some((name, attributes.get(&attribute)?)));
    others
        .fold(reply.headers(from_attributes(attributes)), |reply, (name, value)| reply.attribute(name, value.as_ref()))
}

fn from_attributes(attributes: &Attributes) -> ObjectHeaders {
    let mut headers = attributes.iter().fold(ObjectHeaders::new(), |headers, (attribute, value)| match attribute {
        Attribute::ContentType => headers.content_type(value.as_ref()),
        Attribute::CacheControl => headers.cache_control(value.as_ref()),
        Attribute::ContentEncoding => headers.content_encoding(value.as_ref()),
        Attribute::ContentDisposition => headers.content_disposition(value.as_ref()),
        Attribute::Metadata(name) => headers.metadata(name.as_ref(), value.as_ref()),
        _ => headers,
    });
    // Attributes come in a random order.
    headers.metadata.sort();
    headers
}
