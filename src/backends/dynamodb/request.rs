//! From an action to an operation and its JSON.
//!
//! An item's `pk` is its key's first segment, and `sk` is the whole key, so one query lists any prefix.

use crate::base::digest::sha256;
use crate::base::error::{Error, Result, quoted};
use crate::store::{Action, Body, Condition, Version};

const MAX_KEY_BYTES: usize = 1024;

/// From the content, as in S3, so that it is the same for each copy of one write.
pub(super) fn version_of(body: &Body) -> Version {
    hex::encode(&sha256(body.bytes().map_or(&[], |bytes| bytes))[..16]).into()
}

/// The operation's name, and its input. `date` is for a put.
pub(super) fn operation(
    table: &str,
    key: &str,
    action: &Action<'_>,
    date: Option<u64>,
) -> Result<(&'static str, String)> {
    let Some((folder, _)) = key.split_once('/').filter(|(folder, _)| !folder.is_empty() && key.len() <= MAX_KEY_BYTES)
    else {
        return Err(Error::invalid(format!(
            "The key {} must be in a folder, and up to 1,024 bytes long.",
            quoted(key)
        )));
    };
    let (pk, sk) = (text(folder), text(key));
    let id = format!(r#""pk":{pk},"sk":{sk}"#);
    let (name, input) = match *action {
        Action::Get { .. } | Action::GetIfChanged { .. } | Action::Head | Action::Tags => {
            ("GetItem", format!(r#""ConsistentRead":true,"Key":{{{id}}}"#))
        }
        Action::Put { body, condition, .. } => {
            let Some(content) = body.bytes().and_then(|bytes| str::from_utf8(bytes).ok()) else {
                return Err(Error::invalid("A table holds records, and no other bodies. Use a bucket for this."));
            };
            let (size, content, version) = (body.size(), text(content), text(version_of(body).as_str()));
            let date = date.map(|ms| format!(r#","written_at":{{"N":"{ms}"}}"#)).unwrap_or_default();
            let item = format!(r#"{id},"body":{content},"body_size":{{"N":"{size}"}},"version":{version}{date}"#);
            ("PutItem", format!(r#""Item":{{{item}}}{}"#, expression(condition, "")))
        }
        Action::Delete { condition } => {
            ("DeleteItem", format!(r#""Key":{{{id}}}{}"#, expression(condition, " OR attribute_not_exists(pk)")))
        }
        Action::List { cursor } => {
            let start = cursor.map(|last| format!(r#","ExclusiveStartKey":{{"pk":{pk},"sk":{}}}"#, text(last)));
            let input = format!(
                r#""ConsistentRead":true,"Limit":1000,"ProjectionExpression":"sk,body_size","KeyConditionExpression":"pk = :pk AND begins_with(sk, :sk)","ExpressionAttributeValues":{{":pk":{pk},":sk":{sk}}}{}"#,
                start.unwrap_or_default()
            );
            ("Query", input)
        }
        Action::Copy { .. } => return Err(Error::invalid("This store cannot copy.")),
    };
    Ok((name, format!(r#"{{"TableName":"{table}",{input}}}"#)))
}

/// With its first comma. `or_else` widens a condition on the version.
fn expression(condition: Condition<'_>, or_else: &str) -> String {
    match condition {
        Condition::Always => String::new(),
        Condition::Absent => r#","ConditionExpression":"attribute_not_exists(pk)""#.to_owned(),
        Condition::Matches { version, .. } => format!(
            r#","ConditionExpression":"version = :version{or_else}","ExpressionAttributeValues":{{":version":{}}}"#,
            text(version.as_str())
        ),
    }
}

/// A string attribute.
fn text(value: &str) -> String {
    format!(r#"{{"S":{}}}"#, serde_json::to_string(value).unwrap_or_default())
}
