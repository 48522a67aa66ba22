//! What each answer comes to.

use super::*;

#[test]
fn a_date_that_cannot_be_trusted_is_no_date() {
    for date in ["Thu, 01 Jan 1970 00:00:00 GMT", "Mon, 01 Jan 0001 00:00:00 GMT", "Fri, 24 May 2013 00:00:00 PST", "0"]
    {
        let reply = on_aws(&GET, answer(200, &[("etag", "e"), ("date", date), ("last-modified", date)], "")).unwrap();
        assert_eq!((reply.now, reply.object.unwrap().modified), (None, None), "{date}");
    }
}

#[test]
fn no_etag_is_no_success() {
    for headers in [&[][..], &[("etag", "\"\"")], &[("etag", "*")], &[("etag", "\"a\", \"b\"")]] {
        assert_fault(&on_aws(&put(matches()), answer(200, headers, "")), "transient", "no ETag");
        assert_fault(&on_aws(&GET, answer(200, headers, "")), "MISCONFIGURED", "ExposeHeaders");
        assert_fault(&on_aws(&Action::Head, answer(206, headers, "")), "MISCONFIGURED", "ExposeHeaders");
    }
    assert_eq!(on_aws(&put(matches()), ok()).unwrap().object.unwrap().version.as_str(), "e2");
}

#[test]
fn a_read_stops_at_its_limit_and_takes_no_part_for_the_whole() {
    assert_eq!(kind(&on_aws(&GET, answer(200, &[("etag", "e")], &"a".repeat(100)))), "ok");
    assert_eq!(kind(&on_aws(&GET, answer(200, &[("etag", "e")], &"a".repeat(101)))), "too large");
    assert_eq!(kind(&on_aws(&GET, answer(206, &[("etag", "e")], "a"))), "transient");
}

#[test]
fn a_missing_key_is_an_answer_even_if_xml_forbids_its_characters() {
    for key in ["a", "a&#xffff;b", "a\u{ffff}b"] {
        let body = error_document("NoSuchKey", &format!("<Key>{key}</Key>"));
        for action in [GET, Action::Head, delete()] {
            assert!(on_aws(&action, answer(404, &[], &body)).unwrap().object.is_none());
        }
    }
}

#[test]
fn another_servers_404_is_not_a_missing_key() {
    for (body, read, write) in [("", "MISCONFIGURED", "transient"), ("<html>Not Found</html>", "lasting", "lasting")] {
        assert_fault(&on_aws(&GET, answer(404, &[], body)), read, "does not answer as S3");
        assert_fault(&on_aws(&put(matches()), answer(404, &[], body)), write, "endpoint");
        assert_fault(&on_aws(&delete(), answer(404, &[], body)), write, "endpoint");
    }
}

#[test]
fn a_lifecycle_rule_is_noticed() {
    for (value, expiring) in [(&*format!("expiry-date=\"{DATE}\", rule-id=\"r\""), true), ("NotImplemented", false)] {
        for action in [GET, put(matches())] {
            let reply = on_aws(&action, answer(200, &[("etag", "e"), ("x-amz-expiration", value)], ""));
            assert_eq!(reply.unwrap().expires_at.is_some_and(|ms| ms > 0), expiring);
        }
    }
}

#[test]
fn refusals_of_a_write_are_sorted() {
    for (status, code, expected, words) in [
        (412, "PreconditionFailed", "refused", ""),
        (412, "", "refused", ""),
        (404, "NoSuchKey", "refused", ""),
        (429, "TooManyRequests", "throttled", ""),
        (409, "ConditionalRequestConflict", "transient", "409 ConditionalRequestConflict"),
        (409, "OperationAborted", "transient", ""),
        (409, "ConcurrentModification", "transient", ""),
        (409, "", "transient", "409"),
        (400, "RequestTimeout", "transient", ""),
        (400, "ClientDisconnect", "transient", ""),
        (408, "", "transient", ""),
        (499, "", "transient", "499"),
        (500, "InternalError", "transient", "InternalError"),
        (502, "AccessDenied", "transient", ""),
        (503, "SlowDown", "transient", "SlowDown"),
        (501, "NotImplemented", "UNSAFE_STORE", "conditional writes"),
        (409, "ObjectLockedByBucketPolicy", "DENIED", "bucket lock"),
        (400, "XMinioAdminBucketQuotaExceeded", "MISCONFIGURED", "over its quota"),
        (403, "QuotaExceeded", "MISCONFIGURED", "over its quota"),
        (400, "EntityTooLarge", "INVALID", "size"),
        (400, "InvalidArgument", "MISCONFIGURED", "write headers"),
    ] {
        for action in [put(matches()), put(Condition::Absent), copy()] {
            assert_fault(&on_aws(&action, refusal(status, code)), expected, words);
        }
    }
}

#[test]
fn set_up_faults_say_what_to_change() {
    let elsewhere = [("x-amz-bucket-region", "ap-south-1")];
    let malformed = error_document("AuthorizationHeaderMalformed", "<Region>ap-south-1</Region>");
    for (answer, expected, words) in [
        (refusal(404, "NoSuchBucket"), "MISCONFIGURED", "\"data\" does not exist"),
        (answer(301, &elsewhere, ""), "MISCONFIGURED", "region to \"ap-south-1\""),
        (answer(307, &elsewhere, ""), "MISCONFIGURED", "region to \"ap-south-1\""),
        (answer(400, &[], &malformed), "MISCONFIGURED", "region to \"ap-south-1\""),
        (answer(302, &[], ""), "MISCONFIGURED", "region and the endpoint"),
        (answer(0, &[], ""), "MISCONFIGURED", "redirect"),
        (refusal(403, "InvalidAccessKeyId"), "DENIED", "access key id"),
        (refusal(403, "SignatureDoesNotMatch"), "DENIED", "secret access key"),
        (refusal(401, "Unauthorized"), "DENIED", "refused the credentials"),
        (Err(Error::unavailable("connection reset")), "transient", "connection reset"),
    ] {
        for action in every_action() {
            assert_fault(&on_aws(&action, answer.clone()), expected, words);
        }
    }
}

#[test]
fn a_missing_permission_is_named() {
    let needed = ["s3:GetObject", "s3:ListBucket", "s3:PutObject and s3:GetObject", "s3:PutObject", "s3:DeleteObject"];
    assert_fault(&Rig::new(aws()).call("k", &LIST, &[refusal(403, "AccessDenied")]), "forbidden", "s3:ListBucket");
    for (action, permission) in every_action().iter().zip(needed) {
        let denied = [refusal(403, "AccessDenied")];
        assert_fault(&Rig::new(aws()).call("k", action, &denied), "forbidden", permission);
        assert_fault(&Rig::new(directory()).call("k", action, &denied), "forbidden", "s3express:CreateSession");
        assert_fault(&Rig::new(r2()).call("k", action, &denied), "forbidden", "Object Read & Write");
    }
}

#[test]
fn a_501_about_something_else_does_not_blame_conditions() {
    let about_header = error_document("NotImplemented", "<Message>Header 'x-amz-acl' not implemented</Message>");
    assert_fault(&on_aws(&put(matches()), answer(501, &[], &about_header)), "MISCONFIGURED", "x-amz-acl");
    let encrypting = Rig::new(aws().write_header("x-amz-server-side-encryption", "aws:kms"));
    let outcome = encrypting.call("k", &put(matches()), &[refusal(501, "NotImplemented")]);
    assert_fault(&outcome, "MISCONFIGURED", "write header");
    assert_eq!(kind(&on_aws(&put(Condition::Always), refusal(501, "NotImplemented"))), "MISCONFIGURED");
}

#[test]
fn a_copy_succeeds_only_with_its_result() {
    let result = "<?xml version=\"1.0\"?>\n  \n<CopyObjectResult><ETag>&quot;e3&#34;</ETag></CopyObjectResult>";
    assert_eq!(kind(&on_aws(&copy(), answer(200, &[], result))), "ok");
    for end in 0..result.len() {
        assert_eq!(kind(&on_aws(&copy(), answer(200, &[("etag", "e3")], &result[..end]))), "transient");
    }
    for (code, expected) in [
        ("PreconditionFailed", "refused"),
        ("NoSuchKey", "refused"),
        ("InternalError", "transient"),
        ("SlowDown", "transient"),
        ("AccessDenied", "forbidden"),
    ] {
        assert_eq!(kind(&on_aws(&copy(), refusal(200, code))), expected);
    }
}

#[test]
fn an_object_that_looks_like_an_error_is_an_object() {
    let reply = on_aws(&GET, answer(200, &[("etag", "e")], &error_document("NoSuchKey", "")));
    assert!(reply.unwrap().object.is_some());
}

#[test]
fn an_emulators_short_key_is_hidden_only_as_a_word() {
    let rig = Rig::keeping_credentials(aws().credentials(Credentials::new("a", "id")));
    let body = error_document("ValidationException", "<Message>id: a invalid data</Message>");
    let outcome = rig.call("key", &GET, &[answer(400, &[], &body)]);
    assert!(message(&outcome).contains("ValidationException"), "{}", message(&outcome));
    assert!(message(&outcome).contains("…: … invalid data"), "{}", message(&outcome));
}

#[test]
fn what_a_server_repeats_stays_out_of_messages() {
    let encoded = TOKEN.replace('/', "%2F").replace('+', "%2B");
    let echo = format!("{KEY_ID} {SECRET} x-amz-security-token:{TOKEN} {encoded} {} \u{1b}[2J\n", &TOKEN[..40]);
    let fields = format!("<Message>{echo}</Message><Region>{echo}</Region><CanonicalRequest>{echo}</CanonicalRequest>");
    let mut answers = vec![Err(Error::unavailable(format!("{KEY_ID} {SECRET} {TOKEN} \u{1b}[2J")))];
    for status in [301, 400, 403, 500] {
        for code in ["SignatureDoesNotMatch", "AccessDenied", &echo] {
            answers.push(answer(status, &[], &error_document(code, &fields)));
        }
    }
    for answer in answers {
        let outcome = on_aws(&put(matches()), answer);
        assert!(message(&outcome).contains('…'), "{}", message(&outcome));
        for hidden in [KEY_ID, SECRET, "session+token", "session%2Btoken", "\u{1b}", "\n"] {
            assert!(!message(&outcome).contains(hidden), "{}", message(&outcome));
        }
    }
}
