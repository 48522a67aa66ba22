//! Pages of keys.

use super::*;

pub(super) const LAST_PAGE: &str = "<IsTruncated>false</IsTruncated>";

pub(super) fn listing(keys: &[&str], fields: &str) -> String {
    let entry = |key| format!("<Contents><Key>{key}</Key><Owner><ID>1</ID></Owner><Size>7</Size></Contents>\n");
    let entries: String = keys.iter().map(entry).collect();
    format!(
        "<ListBucketResult xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><Name/>{entries}{fields}</ListBucketResult>"
    )
}

pub(super) fn listed(rig: &Rig, prefix: &str, body: &str) -> Option<(Vec<String>, Option<String>)> {
    let page = rig.call(prefix, &LIST, &[answer(200, &[], body)]).ok()?;
    assert!(page.entries.iter().all(|entry| entry.size == 7));
    Some((page.entries.into_iter().map(|entry| entry.key).collect(), page.cursor))
}

#[test]
fn a_listing_asks_for_encoded_keys() {
    let query = "?continuation-token=a%2F%2B%3D&encoding-type=url&list-type=2&prefix=p%2Fa%20b";
    let next = List { cursor: Some("a/+=") };
    assert!(Rig::new(aws()).request("p/a b", &next).url.ends_with(&format!(".com/{query}")));
    assert!(Rig::new(r2()).request("p/a b", &next).url.ends_with(&format!(".com/data{query}")));
}

#[test]
fn keys_are_decoded_only_if_the_store_encoded_them() {
    let keys = ["p/a+b%2B%C3%A9", "p/&lt;&amp;&#x41; "];
    let rig = Rig::new(aws());
    let encoded = listing(&keys, &format!("{LAST_PAGE}<EncodingType>url</EncodingType>"));
    assert_eq!(listed(&rig, "p/", &encoded).unwrap().0, ["p/a b+é", "p/<&A "]);
    assert_eq!(listed(&rig, "p/", &listing(&keys, LAST_PAGE)).unwrap().0, ["p/a+b%2B%C3%A9", "p/<&A "]);
}

#[test]
fn an_empty_page_may_not_be_the_last() {
    let body = listing(&[], "<IsTruncated>true</IsTruncated><NextContinuationToken>a+b</NextContinuationToken>");
    assert_eq!(listed(&Rig::new(aws()), "p/", &body), Some((vec![], Some("a+b".into()))));
    let stuck = Rig::new(aws()).call("p/", &List { cursor: Some("a+b") }, &[answer(200, &[], &body)]);
    assert_eq!(kind(&stuck), "transient");
}

#[test]
fn a_directory_bucket_lists_the_folder_and_filters() {
    let rig = Rig::new(directory());
    let body = listing(&["p/b2", "p/a", "p/b1"], LAST_PAGE);
    assert_eq!(listed(&rig, "p/b", &body).unwrap().0, ["p/b2", "p/b1"]);
    assert!(rig.sent(0).url.ends_with("&prefix=p%2F"));
    assert!(rig.request("p", &LIST).url.ends_with("&prefix="));
}

#[test]
fn a_page_that_is_not_understood_is_never_an_empty_one() {
    let whole = listing(&["p/a"], LAST_PAGE);
    let mut bodies = vec![
        "<Other></Other>".to_owned(),
        listing(&[], ""),
        listing(&[], "<IsTruncated>true</IsTruncated>"),
        listing(&["elsewhere"], LAST_PAGE),
        listing(&["p/a<b/>p/c"], LAST_PAGE),
        listing(&["p/&nbsp;"], LAST_PAGE),
        listing(&["p/%FF"], &format!("{LAST_PAGE}<EncodingType>url</EncodingType>")),
        whole.replace("<Size>7</Size>", ""),
        whole.replace("</Owner>", "</Other>"),
        whole.repeat(2),
        whole.replace("<Key>", "<Key>p/b</Key><Key>"),
        listing(&[], &LAST_PAGE.repeat(2)),
        listing(&[], &["<a>".repeat(50_000), "</a>".repeat(50_000), LAST_PAGE.to_owned()].concat()),
        listing(&[], &("<a/>".repeat(100_000) + LAST_PAGE)),
    ];
    bodies.extend((0..whole.len()).map(|end| whole[..end].to_owned()));
    for body in bodies {
        assert_fault(&Rig::new(aws()).call("p/", &LIST, &[answer(200, &[], &body)]), "transient", "whole S3 listing");
    }
    assert_eq!(listed(&Rig::new(aws()), "p/", &listing(&["<![CDATA[p/a]]>"], LAST_PAGE)).unwrap().0, ["p/a"]);
    assert_eq!(listed(&Rig::new(aws()), "p/", &format!("\u{feff}{whole}\r\n")).unwrap().0, ["p/a"]);
    let with_attribute = whole.replace("<Key>", "<Key note='\">'>");
    assert_eq!(listed(&Rig::new(aws()), "p/", &with_attribute).unwrap().0, ["p/a"]);
}
