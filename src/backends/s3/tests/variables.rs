//! Settings that come from the environment, and what env files leave in them.

use super::*;

const ALL: &str = "AWS_ENDPOINT_URL";
const OWN: &str = "AWS_ENDPOINT_URL_S3";
const IGNORE: &str = "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS";

fn with_variables(mut settings: S3, set: &'static [(&str, &str)]) -> S3 {
    settings.variables = Box::new(|wanted| set.iter().find(|(name, _)| *name == wanted).map(|it| it.1.to_owned()));
    settings
}

fn assert_refused(settings: S3, words: &str) {
    let error = settings.build_or(|| Err(Error::unavailable("The settings were accepted."))).unwrap_err();
    assert!(error.message().contains(words), "{error}");
}

#[test]
fn variables_give_the_endpoint_as_in_the_aws_sdks() {
    let cases: [(S3, &[_], _); 6] = [
        (aws(), &[(ALL, "http://all\r")], "http://all/data/k"),
        (aws(), &[(ALL, "http://all"), (OWN, "http://own")], "http://own/data/k"),
        (aws(), &[(ALL, "http://all"), (OWN, ""), (IGNORE, "false")], "http://all/data/k"),
        (aws(), &[(OWN, "http://own"), (IGNORE, "True")], "https://data.s3.eu-west-1.amazonaws.com/k"),
        (aws(), &[("AWS_ENDPOINT_URL_DYNAMODB", "http://table")], "https://data.s3.eu-west-1.amazonaws.com/k"),
        (aws().endpoint("http://given"), &[(OWN, "'unread'")], "http://given/data/k"),
    ];
    for (settings, set, url) in cases {
        let rig = Rig::new(with_variables(settings, set));
        rig.call("k", &GET, &[ok()]).unwrap();
        assert_eq!(rig.sent(0).url, url);
    }
}

#[test]
fn a_variable_that_cannot_be_followed_is_named() {
    assert_refused(with_variables(aws(), &[(ALL, "\"http://all\"")]), "AWS_ENDPOINT_URL has quotes");
    assert_refused(with_variables(aws(), &[(OWN, "http://own # dev")]), "AWS_ENDPOINT_URL_S3 has a comment");
    assert_refused(with_variables(aws(), &[(ALL, "localhost:9000")]), "AWS_ENDPOINT_URL cannot be used");
    assert_refused(with_variables(aws(), &[(ALL, "http://all"), (IGNORE, "1")]), "true or false");
    assert_refused(S3::new("'data'"), "The bucket has quotes");
    assert_refused(aws().region("eu-west-1 # Ireland"), "The region has a comment");
    assert_refused(aws().endpoint("http://${HOST}"), "The endpoint has a $ variable");
}

#[test]
fn an_endpoint_that_goes_on_past_the_bucket_is_refused() {
    for path in ["data/more", "s3/data/more/", "data/data"] {
        assert_refused(aws().endpoint(format!("http://host/{path}")), "past the bucket");
    }
    let in_host = aws().endpoint("http://data.host/more").addressing(crate::backends::s3::Addressing::Virtual);
    assert_refused(in_host, "past the bucket");
    assert_refused(with_variables(aws(), &[(ALL, "http://host/data/more")]), "past the bucket");
}
