//! The transport against a loopback server that misbehaves, and the host under tokio.

use super::cache_mode::CacheMode;
use super::{ReqwestTransport, SystemHost};
use crate::backends::http::request;
use crate::backends::http::transport::{HttpRequest, HttpResponse, Transport};
use crate::base::error::{ErrorCode, Result};
use crate::base::host::Host;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

const LIMIT: usize = 1000;

fn run<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

/// Sends one request with no body. Gives the outcome, and the head of each request that the server saw.
fn exchange(
    transport: ReqwestTransport,
    method: &'static str,
    respond: fn(&str, &mut TcpStream) -> std::io::Result<()>,
) -> (Result<HttpResponse>, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let request = bare(method, format!("http://{address}/data/a%20b//c"), &["x-amz-security-token"]);
    std::thread::scope(|scope| {
        let server = scope.spawn(|| {
            let mut heads = Vec::new();
            loop {
                let (mut stream, _) = listener.accept().unwrap();
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                if head.is_empty() {
                    return heads;
                }
                // The client may hang up first.
                let _ = respond(&head, &mut stream);
                heads.push(head);
            }
        });
        let outcome = run(transport.send(request));
        // A connection that says nothing stops the server.
        drop(TcpStream::connect(address));
        (outcome, server.join().unwrap())
    })
}

fn redirect(head: &str, stream: &mut TcpStream) -> std::io::Result<()> {
    let status = if head.contains("/moved") { "200 OK" } else { "307 Moved\r\nLocation: /moved" };
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
}

#[test]
fn a_request_goes_as_it_was_signed_and_the_reply_comes_as_it_was_sent() {
    let (outcome, heads) = exchange(ReqwestTransport::new(), "PUT", |_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 3\r\n\r\nabc")
    });
    assert!(heads[0].starts_with("PUT /data/a%20b//c HTTP/1.1\n"), "{heads:?}");
    assert!(heads[0].contains("x-amz-security-token: hunter2") && heads[0].contains("content-length: 0"), "{heads:?}");
    let response = outcome.unwrap();
    assert!(response.headers.contains(&("content-encoding".into(), "gzip".into())));
    assert_eq!(&**response.body.bytes().unwrap(), b"abc");
}

#[test]
fn a_redirect_is_not_followed() {
    let (outcome, heads) = exchange(ReqwestTransport::new(), "PUT", redirect);
    assert_eq!((outcome.unwrap().status, heads.len()), (307, 1));
}

#[test]
fn a_redirect_that_the_callers_client_followed_is_no_answer() {
    // The provider is for this one client, which has no TLS settings of its own.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let following = || ReqwestTransport::from(reqwest::Client::builder().tls_certs_only([]).build().unwrap());
    assert_eq!(exchange(following(), "GET", redirect).0.unwrap().status, 0);
    assert!(exchange(following(), "PUT", redirect).0.err().unwrap().message().contains("redirected"));
}

#[test]
fn an_endless_body_is_read_only_past_the_limit() {
    let (outcome, _) = exchange(ReqwestTransport::new(), "GET", |_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        loop {
            stream.write_all(&[0; LIMIT])?;
        }
    });
    assert!((LIMIT + 1..1 << 20).contains(&outcome.unwrap().body.size()));
}

#[test]
fn a_cut_reply_is_an_error_and_is_not_retried() {
    let cut_body =
        |_: &str, stream: &mut TcpStream| stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc");
    for respond in [cut_body, |_: &str, _: &mut TcpStream| Ok(())] {
        let (outcome, heads) = exchange(ReqwestTransport::new(), "PUT", respond);
        let why = outcome.err().unwrap().message().to_owned();
        assert!(why.starts_with("No reply from http://127.0.0.1:") && !why.contains("hunter2"), "{why}");
        assert_eq!(heads.len(), 1);
    }
}

fn bare(method: &'static str, url: String, headers: &[&str]) -> HttpRequest {
    let headers = headers.iter().map(|name| (name.to_string(), "hunter2".into())).collect();
    HttpRequest { headers, response_limit: LIMIT, ..request::new(method, url) }
}

#[test]
fn only_a_read_uses_the_mode_in_which_fetch_adds_a_cache_header() {
    for (method, headers, mode) in [
        ("GET", &[][..], CacheMode::NoStore),
        ("PUT", &[], CacheMode::Default),
        ("PUT", &["if-match"], CacheMode::ForceCache),
        ("PUT", &["if-none-match"], CacheMode::ForceCache),
        ("PUT", &["if-match", "cache-control"], CacheMode::Default),
    ] {
        assert_eq!(CacheMode::of(&bare(method, String::new(), headers)), mode);
    }
}

#[test]
fn a_body_is_reported_before_it_is_whole() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let request = bare("GET", format!("http://{}/k", listener.local_addr().unwrap()), &[]);
    let progress = request.progress.clone();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let (mut stream, _) = listener.accept()?;
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc")
        });
        assert!(run(ReqwestTransport::new().send(request)).is_err());
    });
    assert_eq!(progress.bytes(), 3);
}

#[test]
fn https_to_a_plain_port_is_named_and_not_for_retrying() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let request = bare("GET", format!("https://{}/k", listener.local_addr().unwrap()), &[]);
    let error = std::thread::scope(|scope| {
        scope.spawn(|| {
            let (mut stream, _) = listener.accept()?;
            stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")?;
            std::io::copy(&mut stream, &mut std::io::sink())
        });
        run(ReqwestTransport::new().send(request)).err().unwrap()
    });
    assert!(error.code() == ErrorCode::OutcomeUnknown && error.message().contains("does not speak TLS"), "{error}");
}

#[test]
fn the_host_sleeps_spawns_and_draws() {
    let (sender, receiver) = mpsc::channel();
    let started = SystemHost.monotonic_ms();
    run(async {
        SystemHost.spawn(Box::pin(async move {
            SystemHost.sleep(20).await;
            sender.send(()).unwrap();
        }));
        while receiver.try_recv() == Err(mpsc::TryRecvError::Empty) {
            SystemHost.sleep(1).await;
        }
    });
    assert!(SystemHost.monotonic_ms() - started >= 20);
    assert!(SystemHost.wall_ms() > 1_700_000_000_000);
    assert_ne!(SystemHost.random().unwrap(), SystemHost.random().unwrap());
}
