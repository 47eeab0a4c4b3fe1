//! Timeouts, retries, proxies, certificates and credentials.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rstest::rstest;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::server::{Request, Response, Server};
use super::{INSTALLED, forget_all_but_the_lock, run_with_variables, script, shell, skill_text};
use crate::project::{Project, eventually, is_alive};

const ONE_SECOND: &[(&str, &str)] = &[("SKILLS_NETWORK_TIMEOUT", "1")];

/// Has a skill at `/demo.md`, whether it is asked as the server or as a proxy.
fn answer(request: &Request) -> Response {
    if request.path.ends_with("/demo.md") {
        Response::ok(skill_text("demo"))
    } else {
        Response::status(404)
    }
}

#[rstest]
#[case("git://HOST/r.git")]
#[case("http://HOST/r.git")]
#[case("http://HOST/demo.zip")]
fn a_silent_server_times_out(#[case] source: &str) {
    // The kernel accepts connections for a listener that never looks at them.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let source = source.replace("HOST", &listener.local_addr().unwrap().to_string());
    let output = run_with_variables(&Project::new(), &format!("add {source}"), ONE_SECOND);
    output
        .exits(2)
        .stderr_has("the server sent nothing for 1 s");
}

#[test]
fn a_stalled_ssh_does_not_outlive_the_command() {
    let project = Project::new();
    let ssh = script(&project, "../ssh", "echo $$ >../pid; exec sleep 600");
    let variables = [("GIT_SSH", ssh.as_str()), ("SKILLS_NETWORK_TIMEOUT", "3")];
    let output = run_with_variables(&project, "add host:r.git", &variables);
    output.exits(2).stderr_has("sent nothing");
    eventually(|| !is_alive(&project.read("../pid")));
}

#[rstest]
#[case::limited(|| Response::status(429).header("Retry-After: 1"), Duration::from_secs(1))]
#[case::restarting(|| Response::status(503), Duration::ZERO)]
fn a_busy_server_is_asked_again(#[case] refusal: fn() -> Response, #[case] least_wait: Duration) {
    let asked = AtomicUsize::new(0);
    let server = Server::start(move |request| {
        if request.path == "/demo.md" && asked.fetch_add(1, Ordering::Relaxed) == 0 {
            return refusal();
        }
        answer(request)
    });
    let start = Instant::now();
    Project::new()
        .run(&format!("add {}", server.url("/demo.md")))
        .exits(0);
    assert!(start.elapsed() >= least_wait);
}

#[rstest]
#[case::for_the_scheme("http_proxy", "", true)]
#[case::for_all("ALL_PROXY", "", true)]
#[case::for_another_scheme("HTTPS_PROXY", "", false)]
#[case::exempt("http_proxy", "127.0.0.0/8", false)]
fn a_proxy_is_used_when_curl_would(
    #[case] name: &str,
    #[case] exempt: &str,
    #[case] is_used: bool,
) {
    let server = Server::start(answer);
    let proxy = Server::start(answer);
    let variables = [(name, proxy.host.as_str()), ("no_proxy", exempt)];
    let line = format!("add {}", server.url("/demo.md"));
    run_with_variables(&Project::new(), &line, &variables).exits(0);
    assert_eq!(proxy.requests().is_empty(), !is_used);
    assert_eq!(server.requests().is_empty(), is_used);
}

/// A server with a certificate from the authority in `../authority.pem`.
fn secure_server(project: &Project) -> Server {
    // The keys are made here, so that none lies in the repository or ever expires.
    let setup = "new='openssl req -nodes -newkey rsa:2048'
        $new -x509 -subj /CN=authority -keyout authority.key -out authority.pem
        $new -subj /CN=server -keyout server.key -out server.csr
        echo subjectAltName=IP:127.0.0.1 >extensions
        openssl x509 -req -sha256 -in server.csr -CA authority.pem -CAkey authority.key \
            -set_serial 1 -extfile extensions -out server.pem";
    shell(project, "..", setup);
    let certificate = CertificateDer::from_pem_slice(project.read("../server.pem").as_bytes());
    let key = PrivateKeyDer::from_pem_slice(project.read("../server.key").as_bytes());
    #[expect(
        deprecated,
        reason = "it is the provider that the program is built with"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.unwrap()], key.unwrap());
    let config = Arc::new(config.unwrap());
    Server::with_transport(
        move |stream| {
            let connection = rustls::ServerConnection::new(Arc::clone(&config)).unwrap();
            Ok(rustls::StreamOwned::new(connection, stream))
        },
        answer,
    )
}

#[test]
fn a_companys_authority_is_trusted_once_it_is_named() {
    let project = Project::new();
    let server = secure_server(&project);
    let line = format!("add https://{}/demo.md", server.host);
    project.run(&line).exits(2).stderr_has("`SSL_CERT_FILE`");
    let misspelt = run_with_variables(&project, &line, &[("SSL_CERT_FILE", "nowhere.pem")]);
    misspelt.exits(2).stderr_has("names no certificate");

    let named = [("SSL_CERT_FILE", "../authority.pem")];
    run_with_variables(&project, &line, &named).exits(0);
    assert!(project.has(INSTALLED));

    // This server has no repository, and only a git that trusts it gets far enough to ask.
    run_with_variables(
        &project,
        &format!("add https://{}/r.git", server.host),
        &named,
    )
    .exits(2);
    assert!(
        server
            .requests()
            .iter()
            .any(|request| request.path == "/r.git/info/refs")
    );
}

#[test]
fn a_password_is_decoded_and_follows_no_redirect_to_another_host() {
    let store = Server::start(answer);
    let location = format!("Location: {}", store.url("/demo.md"));
    let site = Server::start(move |request| {
        match (request.credentials().as_deref(), request.path.as_str()) {
            (Some("me:hunter2/@"), "/latest") => Response::status(302).header("Location: /v1"),
            (Some("me:hunter2/@"), "/v1") => Response::status(302).header(&location),
            _ => Response::status(401),
        }
    });
    let project = Project::new();
    let added = project.run(&format!(
        "add http://me:hunter2%2F%40@{}/latest --json",
        site.host
    ));
    added.exits(0).never_says("hunter2");
    assert!(!project.read("skills-lock.json").contains("hunter2"));
    // The two servers differ only in their ports, which is enough to be another origin.
    assert_eq!(store.requests()[0].credentials(), None);
}

#[test]
fn the_lock_keeps_a_query_without_its_secrets() {
    let server = Server::start(|request| {
        if request.query.starts_with("file=demo&author=team") {
            answer(request)
        } else {
            Response::status(404)
        }
    });
    let project = Project::new();
    let url = server.url("/demo.md?file=demo&author=team&token=hunter2");
    project
        .run(&format!("add {url} --json"))
        .exits(0)
        .never_says("hunter2");
    assert!(!project.read("skills-lock.json").contains("hunter2"));
    forget_all_but_the_lock(&project);
    project.run("install --frozen").exits(0);

    let missing = project.run(&format!("add {}", server.url("/x?token=hunter2")));
    missing
        .exits(2)
        .stderr_has("404 Not Found")
        .never_says("hunter2");
}

#[rstest]
#[case::an_extra_argument("add ./a URL")]
#[case::no_command("URL")]
#[case::in_gits_short_form("remove me:hunter2@host:example.invalid/r.git")]
#[case::an_unknown_skill("update URL")]
#[case::an_unknown_source("remove URL")]
fn a_misplaced_url_is_quoted_without_its_password(#[case] line: &str) {
    let line = line.replace("URL", "https://me:hunter2@example.invalid/r.git");
    Project::new()
        .run(&line)
        .exits(2)
        .stderr_has("example.invalid/r.git")
        .never_says("hunter2");
}

#[test]
fn help_does_not_show_the_agents_command() {
    let variables = [("SKILLS_AGENT", "ask --token hunter2")];
    run_with_variables(&Project::new(), "optimize start --help", &variables)
        .exits(0)
        .stdout_has("SKILLS_AGENT")
        .never_says("hunter2");
}
