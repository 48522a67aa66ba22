//! What each action sends.

use super::*;

const ALWAYS_SIGNED: &str = "host;x-amz-content-sha256;x-amz-date;x-amz-security-token";

#[test]
fn a_put_sends_and_signs_its_headers_and_no_others() {
    let headers = ObjectHeaders::new().content_type("text/csv").content_encoding("gzip").metadata("by", "me");
    let action = Action::Put { body: &b"abc".to_vec().into(), headers: &headers, condition: Condition::Absent };
    let request = Rig::new(aws().write_header("X-Amz-Server-Side-Encryption", "aws:kms\n")).request("k", &action);
    assert_eq!((request.method, &*request.body()), ("PUT", &b"abc"[..]));
    let unsigned: Vec<_> = request.headers[..5].iter().map(|(name, value)| format!("{name}: {value}")).collect();
    let given = "content-type: text/csv, content-encoding: gzip, x-amz-meta-by: me, if-none-match: *";
    assert_eq!(unsigned.join(", "), format!("{given}, x-amz-server-side-encryption: aws:kms"));
    assert_eq!(
        signed_headers(&request),
        "content-encoding;content-type;host;if-none-match;x-amz-content-sha256;x-amz-date;x-amz-meta-by;\
         x-amz-security-token;x-amz-server-side-encryption"
    );
    assert_eq!(request.headers.len(), 9);
    assert_eq!(header(&request, "x-amz-security-token"), Some(TOKEN));
    assert_eq!(header(&request, "x-amz-content-sha256").unwrap(), crate::base::digest::sha256_hex("abc"));
}

#[test]
fn each_condition_has_one_header() {
    for (condition, expected) in
        [(Condition::Always, (None, None)), (Condition::Absent, (None, Some("*"))), (matches(), (Some("\"e1\""), None))]
    {
        for action in [put(condition), Action::Copy { from: "f", condition }] {
            let request = Rig::new(aws()).request("k", &action);
            assert_eq!((header(&request, "if-match"), header(&request, "if-none-match")), expected);
        }
    }
    let rig = Rig::new(aws());
    assert_eq!(header(&rig.request("k", &delete()), "if-match"), Some("\"e1\""));
    rig.store.quirks.learn(|quirks| quirks.adopt_form(true));
    assert_eq!(header(&rig.request("k", &delete()), "if-match"), Some("e1"));
}

#[test]
fn r2_takes_a_copys_condition_under_its_own_names() {
    let rig = Rig::new(r2());
    let request = rig.request("k", &copy());
    assert_eq!(header(&request, "cf-copy-destination-if-match"), Some("\"e1\""));
    assert_eq!(header(&request, "if-match"), None);
    let request = rig.request("k", &Action::Copy { from: "a b/é+", condition: Condition::Absent });
    assert_eq!(header(&request, "cf-copy-destination-if-none-match"), Some("*"));
    assert_eq!(header(&request, "x-amz-copy-source"), Some("/data/a%20b/%C3%A9%2B"));
    assert_eq!(header(&rig.request("k", &put(matches())), "if-match"), Some("\"e1\""));
}

#[test]
fn write_headers_go_with_puts_and_copies_alone() {
    let rig = Rig::new(aws().write_header("x-amz-acl", "private"));
    let sent = every_action().map(|action| header(&rig.request("k", &action), "x-amz-acl").is_some());
    assert_eq!(sent, [false, false, true, true, false]);
}

#[test]
fn reads_leave_encoding_and_range_unsigned() {
    for (action, range, wanted) in [
        (GET, None, BodyUse::Parsed),
        (Action::Get { limit: 0, opaque: true }, None, BodyUse::PassedOn),
        (Action::Head, Some("bytes=0-0"), BodyUse::Ignored),
    ] {
        let request = Rig::new(aws()).request("k", &action);
        assert_eq!((request.method, header(&request, "range")), ("GET", range));
        assert_eq!(header(&request, "accept-encoding"), Some("identity"));
        assert_eq!(signed_headers(&request), ALWAYS_SIGNED);
        assert!(request.body_use == wanted && request.response_limit >= 64 << 10);
    }
    assert_eq!(Rig::new(aws()).request("k", &Action::Get { limit: 1 << 20, opaque: false }).response_limit, 1 << 20);
}

#[test]
fn a_key_that_a_url_cannot_carry_is_refused() {
    for key in ["", ".", "a/../b", "a/.", &"a".repeat(1025)] {
        assert_fault(&Rig::new(aws()).call(key, &delete(), &[]), "INVALID", "1,024 bytes");
        let copy = Action::Copy { from: key, condition: matches() };
        assert_fault(&Rig::new(aws()).call("k", &copy, &[]), "INVALID", "1,024 bytes");
    }
}

#[test]
fn a_kept_header_that_cannot_be_sent_is_refused() {
    let repeated = ObjectHeaders { metadata: vec![("by".into(), "me".into()); 2], ..ObjectHeaders::new() };
    for headers in [ObjectHeaders::new().metadata("by", "Zoë"), repeated] {
        let action = Action::Put { body: &Body::default(), headers: &headers, condition: matches() };
        assert_fault(&Rig::new(aws()).call("k", &action, &[]), "INVALID", "x-amz-meta-by");
    }
}

#[test]
#[cfg(feature = "js")]
fn a_body_that_the_host_keeps_is_not_hashed() {
    struct Kept;
    impl crate::store::HostBody for Kept {
        fn id(&self) -> u32 {
            1
        }
        fn size(&self) -> usize {
            3
        }
        fn sha256(&self) -> BoxFuture<'_, crate::base::error::Result<[u8; 32]>> {
            panic!("hashed")
        }
    }
    let action =
        Action::Put { body: &Body::Host(Arc::new(Kept)), headers: &ObjectHeaders::new(), condition: matches() };
    assert_eq!(header(&Rig::new(aws()).request("k", &action), "x-amz-content-sha256"), Some("UNSIGNED-PAYLOAD"));
}
