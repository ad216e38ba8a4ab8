//! Reads `redis.url`, which names either one server or the sentinels that know the primary:
//!
//! ```text
//! redis[s]+sentinel://[user:password@]host[:port],…/name[/db][?sentinel_password=…]
//! ```

use std::str::FromStr;

use percent_encoding::percent_decode_str;
use redis::{ConnectionInfo, RedisConnectionInfo};

use crate::host_list::HostList;

const SENTINEL_PORT: u16 = 26379;

pub enum Address {
    Server(ConnectionInfo),
    Sentinels(SentinelAddress),
}

#[derive(Clone)]
pub struct SentinelAddress {
    pub sentinels: Vec<ConnectionInfo>,
    /// The name under which the sentinels monitor the primary.
    pub name: String,
    /// The user, password and database on the primary.
    pub login: RedisConnectionInfo,
    /// Whether the sentinels and the primary are reached with TLS.
    pub has_tls: bool,
}

impl FromStr for Address {
    /// The reason never repeats a part of the address, which could be a part of a password.
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let list = HostList::split(url);
        match list.as_ref().map(|list| (list, list.scheme.strip_suffix("+sentinel"))) {
            Some((list, Some(scheme))) => read_sentinels(scheme, list).map(Self::Sentinels),
            Some((list, None)) if list.hosts.len() > 1 => {
                Err("only redis+sentinel:// takes several hosts".into())
            }
            None if url.contains("+sentinel://") => {
                Err("the sentinels must be hosts, with one comma between each two".into())
            }
            _ => parse(url).map(Self::Server),
        }
    }
}

fn read_sentinels(scheme: &str, list: &HostList) -> Result<SentinelAddress, String> {
    if !["redis", "rediss"].contains(&scheme) {
        return Err("the scheme must be redis+sentinel or rediss+sentinel".into());
    }
    if list.rest.contains('#') {
        return Err("a # must be written as %23".into());
    }
    let (path, query) = list.rest.split_once('?').unwrap_or((list.rest, ""));
    let path = path.trim_matches('/');
    let (name, database) = path.split_once('/').unwrap_or((path, ""));
    if name.is_empty() {
        return Err("the primary's name must follow the sentinels, as in /mymaster".into());
    }
    let sentinel_login = read_sentinel_login(query)?;
    let sentinel = |host: &&str| {
        let has_port = host.contains(':') && !host.ends_with(']');
        let port = if has_port { String::new() } else { format!(":{SENTINEL_PORT}") };
        Ok(parse(&format!("{scheme}://{host}{port}"))?.set_redis_settings(sentinel_login.clone()))
    };
    let primary = parse(&format!("{scheme}://{}primary/{database}", list.credentials))?;
    Ok(SentinelAddress {
        sentinels: list.hosts.iter().map(sentinel).collect::<Result<_, String>>()?,
        name: decode(name)?,
        login: primary.redis_settings().clone(),
        has_tls: scheme == "rediss",
    })
}

/// A `+` stays as it is, as in the primary's password. A form's decoder would make it a space.
fn read_sentinel_login(query: &str) -> Result<RedisConnectionInfo, String> {
    let mut login = RedisConnectionInfo::default();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        login = match pair.split_once('=') {
            Some(("sentinel_username", name)) => login.set_username(decode(name)?),
            Some(("sentinel_password", password)) => login.set_password(decode(password)?),
            _ => return Err("only sentinel_username and sentinel_password may follow the ?".into()),
        };
    }
    if login.username().is_some() && login.password().is_none() {
        return Err("sentinel_username needs a sentinel_password".into());
    }
    Ok(login)
}

fn parse(url: &str) -> Result<ConnectionInfo, String> {
    ConnectionInfo::from_str(url).map_err(|error| error.to_string())
}

fn decode(text: &str) -> Result<String, String> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(String::from).map_err(|_| "a percent-encoded part is not UTF-8".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sentinels(url: &str) -> SentinelAddress {
        match url.parse().unwrap() {
            Address::Sentinels(address) => address,
            Address::Server(_) => panic!("{url} was read as one server"),
        }
    }

    #[test]
    fn the_primary_and_the_sentinels_each_get_their_own_login() {
        let address = sentinels(
            "rediss+sentinel://app:a,%40b@one:1,two,[::1],[::2]:4/my%20master/3\
             ?sentinel_username=watcher&sentinel_password=c+d%26=",
        );
        let hosts = Vec::from_iter(address.sentinels.iter().map(|it| it.addr().to_string()));
        assert_eq!(hosts, ["one:1", "two:26379", "::1:26379", "::2:4"]);
        assert_eq!((&*address.name, address.has_tls), ("my master", true));
        let (primary, sentinel) = (&address.login, address.sentinels[3].redis_settings());
        assert_eq!(
            [primary, sentinel].map(|login| (login.username(), login.password(), login.db())),
            [(Some("app"), Some("a,@b"), 3), (Some("watcher"), Some("c+d&="), 0)]
        );

        let plain = sentinels("redis+sentinel://:secret@one/mymaster");
        assert_eq!((plain.has_tls, plain.sentinels[0].redis_settings().password()), (false, None));
    }

    #[test]
    fn the_addresses_of_one_server_are_read_as_before() {
        for url in ["redis://:a,b@one:1/2", "rediss://one", "unix:///run/redis.sock", "unix:/a"] {
            assert!(matches!(url.parse(), Ok(Address::Server(_))), "{url}");
        }
    }

    #[test]
    fn a_faulty_address_gets_a_reason_without_its_password() {
        for (url, reason) in [
            ("redis://:secret@one,two", "several hosts"),
            ("http+sentinel://:secret@one/name", "scheme"),
            ("redis+sentinel://:secret@one,two", "primary's name"),
            ("redis+sentinel://:secret@one,,two/name", "one comma"),
            ("redis+sentinel://:secret@one:x/name", "did not parse"),
            ("redis+sentinel://:secret@/name", "did not parse"),
            ("redis+sentinel://:secret@one/name/first", "database"),
            ("redis+sentinel://one/name?password=secret", "sentinel_password"),
            ("redis+sentinel://one/name?sentinel_username=secret", "needs"),
            ("redis+sentinel://one/name?sentinel_password=a#secret", "%23"),
        ] {
            let error = url.parse::<Address>().err().unwrap();
            assert!(error.contains(reason) && !error.contains("secret"), "{url}: {error}");
        }
    }
}
