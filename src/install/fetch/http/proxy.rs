//! Which proxy a URL goes through, by curl's rules, so that downloads take the same way as git.

use std::net::IpAddr;

use ureq::Proxy;
use url::{Host, Url};

use crate::error::{Error, Result};

/// The proxy for `url`. `variable` reads the environment.
pub(super) fn choose(
    url: &Url,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>> {
    if let Some(exceptions) = first_set(&["no_proxy", "NO_PROXY"], &variable)
        && let Some(host) = url.host()
        && is_exempt(&host, &exceptions.value)
    {
        return Ok(None);
    }
    // `HTTP_PROXY` does not count: under CGI, a request's `Proxy` header sets it.
    let names: &[&str] = match url.scheme() {
        "https" => &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        _ => &["http_proxy", "all_proxy", "ALL_PROXY"],
    };
    let Some(setting) = first_set(names, &variable) else {
        return Ok(None);
    };
    // The value is not shown, since it may hold a password.
    let Some(proxy) = parse(&setting.value) else {
        let message = format!("`{}` is not the URL of a proxy", setting.name);
        let hint = "write it as `http://host:port`, with any password percent-encoded";
        return Err(Error::invalid(message).hint(hint));
    };
    Ok(Some(proxy))
}

struct Setting {
    name: &'static str,
    value: String,
}

fn first_set(names: &[&'static str], variable: impl Fn(&str) -> Option<String>) -> Option<Setting> {
    for name in names {
        if let Some(value) = variable(name)
            && !value.is_empty()
        {
            return Some(Setting { name, value });
        }
    }
    None
}

fn parse(text: &str) -> Option<Proxy> {
    /// curl's port for every proxy but an HTTPS one. The library's would be 80.
    const DEFAULT_PORT: u16 = 1080;

    // As in curl, an address with no scheme is an HTTP proxy's.
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    let authority = rest.trim_end_matches('/');
    // What has a path is most likely a password with a slash, and its user would pass for the host.
    if authority.contains(['/', '?', '#']) {
        return None;
    }
    let url = format!("{scheme}://{authority}");
    let proxy = Proxy::new(&url).ok()?;
    if proxy.uri().port().is_some() || scheme == "https" {
        return Some(proxy);
    }
    Proxy::new(&format!("{url}:{DEFAULT_PORT}")).ok()
}

fn is_exempt(host: &Host<&str>, exceptions: &str) -> bool {
    // A star is no wildcard when it is a part of a name or of a list.
    if exceptions == "*" {
        return true;
    }
    for exception in exceptions.split([',', ' ']) {
        let matches = match *host {
            Host::Domain(name) => is_in_domain(name, exception),
            Host::Ipv4(address) => is_in_network(address.into(), exception),
            Host::Ipv6(address) => is_in_network(address.into(), exception),
        };
        if matches {
            return true;
        }
    }
    false
}

fn is_in_domain(name: &str, domain: &str) -> bool {
    // With or without a dot before it, a domain means itself and all under it.
    let domain = domain.trim_matches('.').to_ascii_lowercase();
    if domain.is_empty() {
        return false;
    }
    let name = name.trim_end_matches('.');
    name == domain || name.ends_with(&format!(".{domain}"))
}

/// `network` is an address, or a range such as `10.0.0.0/8`.
fn is_in_network(address: IpAddr, network: &str) -> bool {
    let Some((first, length)) = network.split_once('/') else {
        return network.parse() == Ok(address);
    };
    let shared_bits = match (address, first.parse()) {
        (IpAddr::V4(address), Ok(IpAddr::V4(first))) => {
            (address.to_bits() ^ first.to_bits()).leading_zeros()
        }
        (IpAddr::V6(address), Ok(IpAddr::V6(first))) => {
            (address.to_bits() ^ first.to_bits()).leading_zeros()
        }
        _ => return false,
    };
    match length.parse::<u32>() {
        Ok(length) => shared_bits >= length,
        Err(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn choose_with(url: &str, environment: &str) -> Result<Option<ureq::Proxy>> {
        choose(&Url::parse(url).unwrap(), |name| {
            let mut settings = environment.split(';');
            let value = settings.find_map(|setting| setting.strip_prefix(&format!("{name}=")));
            value.map(str::to_owned)
        })
    }

    #[rstest]
    #[case("http://a.example", "http_proxy=p:1", Some("p:1"))]
    #[case("http://a.example", "HTTP_PROXY=p:1", None)]
    #[case("http://a.example", "https_proxy=p:1", None)]
    #[case("https://a.example", "http_proxy=p:1", None)]
    #[case("https://a.example", "ALL_PROXY=q:2;HTTPS_PROXY=p:1", Some("p:1"))]
    #[case("https://a.example", "HTTPS_PROXY=q:2;https_proxy=p:1", Some("p:1"))]
    #[case(
        "https://a.example",
        "https_proxy=;all_proxy=socks5h://q:2",
        Some("q:2")
    )]
    #[case("http://a.example", "http_proxy=http://me:pw@p/", Some("p:1080"))]
    #[case("http://a.b.example", "http_proxy=p:1;no_proxy=x, B.example", None)]
    #[case("http://b.example", "http_proxy=p:1;NO_PROXY=.b.example", None)]
    #[case("http://ab.example", "http_proxy=p:1;no_proxy=b.example,", Some("p:1"))]
    #[case("http://a.example", "http_proxy=p:1;no_proxy=*", None)]
    #[case("http://192.0.2.7", "http_proxy=p:1;no_proxy=192.0.2.0/24", None)]
    #[case(
        "http://192.0.2.7",
        "http_proxy=p:1;no_proxy=192.0.2.128/25,2.7",
        Some("p:1")
    )]
    #[case("http://[::1]:8080", "http_proxy=p:1;no_proxy=::1", None)]
    fn variables_mean_what_they_mean_to_curl(
        #[case] url: &str,
        #[case] environment: &str,
        #[case] expected: Option<&str>,
    ) {
        let proxy = choose_with(url, environment).unwrap();
        let chosen = proxy.map(|proxy| format!("{}:{}", proxy.host(), proxy.port()));
        assert_eq!(chosen.as_deref(), expected);
    }

    #[test]
    fn a_bad_proxy_is_named_without_its_password() {
        let error = choose_with("http://a.example", "http_proxy=me:12/hunter2@p").unwrap_err();
        assert_eq!(error.message, "`http_proxy` is not the URL of a proxy");
    }
}
