//! From a request to an operation and its JSON.
//!
//! An item's `pk` is its key's first segment, and `sk` is the whole key, so one query lists any prefix.

use crate::backends::http::ask::Ask;
use crate::base::digest::sha256;
use crate::base::error::{Error, Result, quoted};
use crate::store::Condition;
use serde_json::{Value, json};

const MAX_KEY_BYTES: usize = 1024;

/// From the content, as in S3, so that it is the same for each copy of one write.
pub(super) fn version_of(body: &[u8]) -> String {
    hex::encode(&sha256(body)[..16])
}

/// The operation's name, and its input without the table. `date` is for a put.
pub(super) fn operation(ask: Ask<'_>, date: Option<u64>) -> Result<(&'static str, Value)> {
    let (key, _) = ask.target();
    let Some((folder, _)) = key.split_once('/').filter(|(folder, _)| !folder.is_empty() && key.len() <= MAX_KEY_BYTES)
    else {
        return Err(Error::invalid(format!(
            "The key {} must be in a folder, and up to 1,024 bytes long.",
            quoted(key)
        )));
    };
    let id = |key: &str| json!({ "pk": { "S": folder }, "sk": { "S": key } });
    let (name, mut input) = match ask {
        Ask::Get(_) | Ask::Tags(_) => ("GetItem", json!({ "ConsistentRead": true, "Key": id(key) })),
        Ask::Put(put) => {
            let (Ok(text), None) = (str::from_utf8(&put.body), put.kept) else {
                return Err(Error::invalid("A table holds records, and no other bodies. Use a bucket for this."));
            };
            let mut item = id(key);
            item["body"] = json!({ "S": text });
            item["body_size"] = json!({ "N": text.len().to_string() });
            item["version"] = json!({ "S": version_of(&put.body) });
            if let Some(ms) = date {
                item["written_at"] = json!({ "N": ms.to_string() });
            }
            if let Some((ms, retention_ms)) = date.zip(put.this_try.retention_ms) {
                item["expires_at"] = json!({ "N": (ms + retention_ms).div_ceil(1000).to_string() });
            }
            ("PutItem", json!({ "Item": item }))
        }
        Ask::Delete(_) => ("DeleteItem", json!({ "Key": id(key) })),
        Ask::List(list) => {
            let mut query = json!({
                "ConsistentRead": true,
                "Limit": 1000,
                "ProjectionExpression": "sk,body_size,written_at",
                "KeyConditionExpression": "pk = :pk AND begins_with(sk, :sk)",
                "ExpressionAttributeValues": { ":pk": { "S": folder }, ":sk": { "S": key } },
            });
            if let Some(last) = list.cursor {
                query["ExclusiveStartKey"] = id(last);
            }
            ("Query", query)
        }
        Ask::Copy(_) => return Err(Error::invalid("This store cannot copy.")),
    };
    match ask.condition() {
        None | Some(Condition::Always) => {}
        Some(Condition::Absent) => input["ConditionExpression"] = "attribute_not_exists(pk)".into(),
        Some(Condition::Matches(version)) => {
            let or_absent = if let Ask::Delete(_) = ask { " OR attribute_not_exists(pk)" } else { "" };
            input["ConditionExpression"] = format!("version = :version{or_absent}").into();
            input["ExpressionAttributeValues"] = json!({ ":version": { "S": version } });
        }
    }
    Ok((name, input))
}
