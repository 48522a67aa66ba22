//! DynamoDB, for the items and the expressions that the core uses.

use crate::world::http::{Listed, find};
use crate::world::{Condition, Process, Request, Response};
use bucket_lease::HttpRequest;
use serde_json::{Value, json};

pub(super) fn parse(sender: Process, http: HttpRequest) -> Request {
    let input: Value = serde_json::from_slice(&http.body()).expect("a request is JSON");
    let text = |path: &str| input.pointer(path).and_then(Value::as_str).map(str::to_owned);
    let operation = find(&http.headers, "x-amz-target").and_then(|target| target.strip_prefix("DynamoDB_20120810."));
    let (method, key) = match operation {
        Some("GetItem") => ("GET", "/Key/sk/S"),
        Some("Query") => ("GET", "/ExpressionAttributeValues/:sk/S"),
        Some("PutItem") => ("PUT", "/Item/sk/S"),
        Some("DeleteItem") => ("DELETE", "/Key/sk/S"),
        other => panic!("there is no operation {other:?}"),
    };
    assert!(method != "GET" || input["ConsistentRead"] == true, "a read may be stale");
    let listing = operation == Some("Query");
    let mut headers = http.headers;
    let condition = match text("/ConditionExpression").as_deref() {
        None => Condition::None,
        Some("attribute_not_exists(pk)") => {
            headers.push(("if-none-match".to_owned(), "*".to_owned()));
            Condition::Absent
        }
        Some("version = :version" | "version = :version OR attribute_not_exists(pk)") => {
            let version = text("/ExpressionAttributeValues/:version/S").unwrap_or_default();
            headers.push(("if-match".to_owned(), version.clone()));
            Condition::Matches(version)
        }
        Some(other) => panic!("the condition {other:?} is not simulated"),
    };
    Request {
        sender,
        method,
        key: text(key).unwrap_or_default(),
        listing,
        condition,
        body: text("/Item/body/S").unwrap_or_default().into(),
        version: text("/Item/version/S"),
        dated: text("/Item/written_at/N").and_then(|ms| ms.parse().ok()),
        // The least key after the last one.
        cursor: text("/ExclusiveStartKey/sk/S").map(|last| last + "\0"),
        headers,
        ..Request::default()
    }
}

pub(super) fn render(request: &Request, mut response: Response) -> Response {
    let refusal = |code: &str, message| (400, json!({ "__type": format!("com.amazon#{code}"), "message": message }));
    let (status, output) = match (response.status, response.code) {
        (200, _) if request.listing => {
            let page = response.page.as_ref().expect("a listing has a page");
            let item = |(key, object): &(String, Listed)| {
                let (size, date) = (object.size.to_string(), object.dated.map(|ms| ms.to_string()));
                json!({ "sk": { "S": key }, "body_size": { "N": size }, "written_at": { "N": date } })
            };
            let last = page.entries.last().filter(|_| page.next.is_some()).map(item);
            (200, json!({ "Items": page.entries.iter().map(item).collect::<Vec<_>>(), "LastEvaluatedKey": last }))
        }
        (200, _) if request.method == "GET" => {
            let mut item = json!({ "body": { "S": String::from_utf8_lossy(&response.body) }, "version": { "S": response.etag() } });
            if let Some(ms) = response.dated {
                item["written_at"] = json!({ "N": ms.to_string() });
            }
            (200, json!({ "Item": item }))
        }
        // What spoils a write's ETag elsewhere spoils its answer here.
        (200, _) if response.etag().is_none() => (200, Value::Null),
        (200 | 204, _) | (_, "NoSuchKey") => (200, json!({})),
        (412, _) => refusal("ConditionalCheckFailedException", ""),
        (409, _) => refusal("TransactionConflictException", ""),
        (429, _) => refusal("ProvisionedThroughputExceededException", ""),
        (_, "RequestTimeTooSkewed") => refusal("InvalidSignatureException", "Signature expired"),
        (_, "AccessDenied") => refusal("AccessDeniedException", ""),
        (status, _) => (status, Value::Null),
    };
    response.headers.retain(|(name, _)| name == "date");
    Response { status, body: output.to_string().into(), ..response }
}
