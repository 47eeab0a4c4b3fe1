//! Downloads, with retries, through a company's proxy and with its certificates.

mod proxy;
mod tls;

use std::io::ErrorKind;
use std::sync::OnceLock;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::http::{HeaderName, Response, StatusCode, header};
use ureq::tls::TlsConfig;
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, ProxyProtocol, RequestBuilder, Timeout};
use url::Url;

use super::archive::SIZE_LIMIT;
use super::{TIMEOUTS_PER_TRANSFER, network_timeout, timed_out, too_slow};
use crate::error::{Error, Result};
use crate::fs::MIB;
use crate::source::{self, Address};

/// The waits before each retry: enough for a server's restart or a burst, and short for a person.
const BACKOFF: [Duration; 3] = [
    Duration::from_millis(250),
    Duration::from_millis(500),
    Duration::from_secs(1),
];

/// If a server asks for a longer wait, the user is better served by being told.
const RETRY_AFTER_LIMIT: Duration = Duration::from_secs(20);

/// A host that takes longer to accept a connection is behind a firewall, not busy.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Real chains have two or three steps, so more than this is a circle.
const REDIRECT_LIMIT: usize = 10;

pub(super) struct Client {
    timeout: Duration,
    plain: Agent,
    /// Made on first use, because reading the system's certificates takes milliseconds.
    secure: OnceLock<Result<Agent>>,
}

pub(super) struct Download {
    /// Where the redirects ended, which is what relative links start from.
    pub url: Url,
    pub bytes: Vec<u8>,
}

pub(super) struct Failure {
    pub cause: Cause,
    pub error: Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// The server has nothing for us at that address.
    Absent,
    /// It wants credentials, or other ones.
    Denied,
    /// It may well answer later, and may have said when.
    Busy { retry_after: Option<Duration> },
    /// It, or the way to it, took too long.
    Stalled,
    /// Anything else, such as an unknown host or a bad certificate.
    Other,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            cause: Cause::Other,
            error,
        }
    }
}

impl Client {
    pub(super) fn new() -> Result<Self> {
        let timeout = network_timeout()?;
        Ok(Self {
            timeout,
            plain: agent(timeout, TlsConfig::default()),
            secure: OnceLock::new(),
        })
    }

    pub(super) fn get(&self, url: &Url) -> Result<Download, Failure> {
        let mut waits = BACKOFF.into_iter();
        loop {
            let mut failure = match self.follow(url) {
                Ok(download) => return Ok(download),
                Err(failure) => failure,
            };
            if let Cause::Busy { retry_after } = failure.cause
                && let Some(backoff) = waits.next()
                && retry_after.is_none_or(|wait| wait <= RETRY_AFTER_LIMIT)
            {
                let stated = retry_after.unwrap_or_default();
                std::thread::sleep(backoff.max(stated));
                continue;
            }
            let address = Address::from(url.clone());
            // The library's messages can quote a URL.
            failure.error.message = address.redact(&failure.error.message);
            failure.error = failure.error.about(format!("cannot download `{address}`"));
            return Err(failure);
        }
    }

    /// Follows redirects here and not in the library, since each host may need another proxy.
    fn follow(&self, url: &Url) -> Result<Download, Failure> {
        let mut url = url.clone();
        for _ in 0..=REDIRECT_LIMIT {
            let mut response = self.request(&url)?;
            if response.status().is_redirection()
                && let Some(location) = header_text(&response, &header::LOCATION)
            {
                url = join(&url, location)?;
                continue;
            }
            if !response.status().is_success() {
                return Err(refusal(&response));
            }
            let bytes = response
                .body_mut()
                .with_config()
                .limit(SIZE_LIMIT)
                .read_to_vec()
                .map_err(|error| self.explain(&error))?;
            return Ok(Download { url, bytes });
        }
        Err(Failure {
            // Sites send every unknown path to a login page, and some of those go round.
            cause: Cause::Denied,
            error: Error::network("it redirects in a circle").hint("check the address"),
        })
    }

    fn request(&self, url: &Url) -> Result<Response<Body>, Failure> {
        let proxy = proxy::choose(url, |name| std::env::var(name).ok())?;
        // A plain download through an HTTPS proxy needs the certificates too.
        let is_proxy_secure = proxy
            .as_ref()
            .is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https);
        let agent = if url.scheme() == "https" || is_proxy_secure {
            self.secure_agent()?
        } else {
            &self.plain
        };
        let response = get_with_credentials(agent, url)
            .config()
            .proxy(proxy.clone())
            .build()
            .call();
        response.map_err(|error| {
            let mut failure = self.explain(&error);
            // People forget that a proxy is set, and then look for the fault at the server.
            if let Some(proxy) = proxy {
                let route = format!("through the proxy `{}:{}`", proxy.host(), proxy.port());
                failure.error = failure.error.about(route);
            }
            failure
        })
    }

    fn secure_agent(&self) -> Result<&Agent> {
        self.secure
            .get_or_init(|| {
                let tls = tls::config()?;
                Ok(agent(self.timeout, tls))
            })
            .as_ref()
            .map_err(Error::clone)
    }

    fn explain(&self, error: &ureq::Error) -> Failure {
        let general = Error::network(error).hint("check the address and your network");
        match error {
            ureq::Error::Timeout(timeout) => Failure {
                cause: Cause::Stalled,
                error: match timeout {
                    Timeout::Global => too_slow(self.timeout),
                    // Connecting has a shorter limit, which the variable does not raise.
                    Timeout::Connect => general,
                    _ => timed_out(self.timeout),
                },
            },
            ureq::Error::BodyExceedsLimit(_) => {
                let limit = SIZE_LIMIT / MIB;
                Error::limit(format!("it is larger than the limit of {limit} MiB"))
                    .hint("unpack it yourself, and add the folder")
                    .into()
            }
            _ if is_untrusted(error) => general
                .hint("if you trust the certificate's issuer, name its PEM file in `SSL_CERT_FILE`")
                .into(),
            ureq::Error::Io(cause) if is_broken_off(cause.kind()) => Failure {
                cause: Cause::Busy { retry_after: None },
                error: general,
            },
            _ => general.into(),
        }
    }
}

/// Resolves a link in a download. The credentials of `base` go to its own origin and to no other.
pub(super) fn join(base: &Url, link: &str) -> Result<Url> {
    let mut url = match base.join(link) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        // The link is not shown, since it may hold credentials that no parser can find.
        _ => {
            return Err(
                Error::invalid("it leads to something that is not an HTTP URL")
                    .hint("tell the site's owner"),
            );
        }
    };
    // An absolute link loses the credentials that a relative one inherits.
    let is_same_origin = url.origin() == base.origin();
    if is_same_origin && url.username().is_empty() {
        _ = url.set_username(base.username());
        _ = url.set_password(base.password());
    }
    Ok(url)
}

fn get_with_credentials(agent: &Agent, url: &Url) -> RequestBuilder<WithoutBody> {
    let mut bare = url.clone();
    _ = bare.set_username("");
    _ = bare.set_password(None);
    let request = agent.get(bare.as_str());
    if bare == *url {
        return request;
    }
    // The library would send a password as it is written, with its percent-encoding.
    let user = source::decode(url.username());
    let password = source::decode(url.password().unwrap_or_default());
    let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
    request.header(header::AUTHORIZATION, format!("Basic {encoded}"))
}

fn agent(timeout: Duration, tls: TlsConfig) -> Agent {
    Agent::config_builder()
        .tls_config(tls)
        // The library reads the proxy variables in a way of its own.
        .proxy(None)
        // `follow` does this, to choose the proxy and the credentials for each host.
        .max_redirects(0)
        // The error would drop the headers, and `Retry-After` with them.
        .http_status_as_error(false)
        .timeout_resolve(Some(timeout))
        .timeout_connect(Some(timeout.min(CONNECT_TIMEOUT)))
        .timeout_per_read(Some(timeout))
        .timeout_global(Some(timeout * TIMEOUTS_PER_TRANSFER))
        .build()
        .new_agent()
}

fn refusal(response: &Response<Body>) -> Failure {
    let status = response.status();
    let error = Error::network(format!("the server answered {status}"));
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Failure {
            cause: Cause::Denied,
            error: error.hint(
                "give `skills add` the URL with credentials, as in `https://user:token@host/`; \
                 a lock does not keep them",
            ),
        },
        StatusCode::PROXY_AUTHENTICATION_REQUIRED => Failure {
            cause: Cause::Other,
            error: error.hint("write the proxy variable as `http://user:password@host:port`"),
        },
        StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => busy(response, error),
        _ if status.is_server_error() => busy(response, error),
        // Servers answer 400, 405 or 410 for an unknown path, as well as 404.
        _ => Failure {
            cause: Cause::Absent,
            error: error.hint("check the address and your access"),
        },
    }
}

fn busy(response: &Response<Body>, error: Error) -> Failure {
    // The header can also be a date, for which our own waits stand in.
    let stated = header_text(response, &header::RETRY_AFTER);
    let seconds = stated.and_then(|text| text.parse().ok());
    let hint = match seconds {
        Some(seconds) => format!("try again in {seconds} s"),
        None => "try again later".to_owned(),
    };
    Failure {
        cause: Cause::Busy {
            retry_after: seconds.map(Duration::from_secs),
        },
        error: error.hint(hint),
    }
}

fn header_text<'a>(response: &'a Response<Body>, name: &HeaderName) -> Option<&'a str> {
    let value = response.headers().get(name)?;
    // Servers put UTF-8 into `Location`, which the library's own conversion refuses.
    str::from_utf8(value.as_bytes()).ok()
}

fn is_untrusted(error: &ureq::Error) -> bool {
    let cause = match error {
        ureq::Error::Rustls(cause) => Some(cause),
        // The handshake happens in the first write, so its failure comes wrapped.
        ureq::Error::Io(cause) => cause.get_ref().and_then(|inner| inner.downcast_ref()),
        _ => None,
    };
    matches!(cause, Some(rustls::Error::InvalidCertificate(_)))
}

fn is_broken_off(kind: ErrorKind) -> bool {
    matches!(
        kind,
        ErrorKind::ConnectionReset
            | ErrorKind::ConnectionAborted
            | ErrorKind::BrokenPipe
            | ErrorKind::UnexpectedEof
    )
}
