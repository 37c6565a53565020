//! `Target` is parsed from a Redis URL and the settings beside it. No error message quotes the URL,
//! which may hold a password.

use super::server::Access;
use crate::error::StoreError;
use percent_encoding::percent_decode_str;
use redis::{
    ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion, RedisConnectionInfo,
};
use throng_rpc::Authorities;

const DEFAULT_PREFIX: &str = "throng";
const SERVER_PORT: u16 = 6379;
const SENTINEL_PORT: u16 = 26379;
const SERVER_FORM: &str = "not a Redis URL such as redis://host:6379";
const SENTINEL_FORM: &str =
    "not a Sentinel URL such as redis+sentinel://host1:26379,host2:26379/mymaster";
const CLUSTER_FORM: &str = "not a Redis Cluster URL such as redis+cluster://host1:6379,host2:6379";

/// The settings that a URL does not hold. This type has no `Debug`, which would show the passwords.
#[derive(Clone, Default)]
pub struct RedisOptions {
    /// Replaces the password in the URL.
    pub password: Option<String>,
    pub sentinel_user: Option<String>,
    pub sentinel_password: Option<String>,
    /// The certificate authorities to trust in place of the system's.
    pub authorities: Option<Authorities>,
    /// Starts every key, in place of `throng`.
    pub prefix: Option<String>,
}

impl RedisOptions {
    pub(super) fn checked_prefix(&self) -> Result<&str, StoreError> {
        let prefix = self.prefix.as_deref().unwrap_or(DEFAULT_PREFIX);
        // Anything else could mean something in an ACL rule's key pattern.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte);
        if prefix.is_empty() || !prefix.bytes().all(is_plain) {
            return Err(wrong(format!(
                "the key prefix {prefix:?} must be one or more letters, digits or any of -_.:"
            )));
        }
        Ok(prefix)
    }
}

fn wrong(message: impl Into<String>) -> StoreError {
    StoreError::Settings(message.into())
}

#[derive(Clone)]
pub(super) struct Target {
    /// How to log in to the primary, or to each node of a cluster.
    pub(super) access: Access,
    pub(super) location: Location,
}

#[derive(Clone)]
pub(super) enum Location {
    Fixed(ConnectionAddr),
    Sentinels {
        addresses: Vec<ConnectionAddr>,
        access: Access,
        primary_name: String,
    },
    /// Some nodes of a Redis Cluster, which tell of the others.
    Cluster(Vec<ConnectionAddr>),
}

impl Target {
    pub(super) fn parse(url: &str, options: &RedisOptions) -> Result<Self, StoreError> {
        let (scheme, rest) = url
            .trim()
            .split_once(':')
            .ok_or_else(|| wrong(SERVER_FORM))?;
        let scheme = scheme.to_ascii_lowercase();
        let (base, variant) = scheme.split_once('+').unwrap_or((&scheme, ""));
        let uses_tls = matches!(base, "rediss" | "valkeys");
        if options.authorities.is_some() && !uses_tls {
            return Err(wrong(
                "a CA file is set, but the URL does not ask for TLS: start it with rediss",
            ));
        }
        let access = |login| Access {
            login,
            uses_tls,
            authorities: options.authorities.clone(),
        };
        let (mut login, location) = match (base, variant) {
            ("unix", "") | (_, "unix") => {
                let info = parse_one(url)?;
                (
                    info.redis_settings().clone(),
                    Location::Fixed(info.addr().clone()),
                )
            }
            ("redis" | "rediss" | "valkey" | "valkeys", "" | "sentinel" | "cluster") => {
                let rest = rest.strip_prefix("//").ok_or_else(|| wrong(SERVER_FORM))?;
                // Split at the last @, so that a password with an unescaped / or # is never taken
                // for a host and shown.
                let (credentials, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
                let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
                let login = login(&decode(user)?, &decode(password)?);
                if variant == "sentinel" {
                    let user = options.sentinel_user.as_deref().unwrap_or_default();
                    let password = options.sentinel_password.as_deref().unwrap_or_default();
                    let (location, db) =
                        parse_sentinels(rest, access(self::login(user, password)))?;
                    (login.set_db(db), location)
                } else if variant == "cluster" {
                    let location = parse_cluster(rest, &access(login.clone()))?;
                    (login, location)
                } else if rest.contains(',') {
                    return Err(wrong(
                        "only redis+sentinel:// and redis+cluster:// take several hosts",
                    ));
                } else {
                    let info = parse_one(&format!("{base}://{rest}"))?;
                    (
                        login.set_db(info.redis_settings().db()),
                        Location::Fixed(info.addr().clone()),
                    )
                }
            }
            _ => return Err(wrong(SERVER_FORM)),
        };
        if let Some(password) = &options.password {
            login = login.set_password(password);
        }
        let target = Self {
            access: access(login.set_protocol(ProtocolVersion::RESP2)),
            location,
        };
        target.check_users_have_passwords()?;
        Ok(target)
    }

    /// For a user without a password the library would skip the login, and so act as the default
    /// user.
    fn check_users_have_passwords(&self) -> Result<(), StoreError> {
        let lacks_password = |access: &Access| {
            access.login.username().is_some() && access.login.password().is_none()
        };
        match &self.location {
            _ if lacks_password(&self.access) => Err(wrong(
                "the URL names a user, but no password is set; a password alone is written :password@host",
            )),
            Location::Sentinels { access, .. } if lacks_password(access) => {
                Err(wrong("a sentinel user is set, but no sentinel password"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn tcp_addresses(&self) -> Vec<(&str, u16)> {
        let addresses = match &self.location {
            Location::Fixed(address) => std::slice::from_ref(address),
            Location::Sentinels { addresses, .. } | Location::Cluster(addresses) => addresses,
        };
        let hosts = addresses.iter().filter_map(|address| match address {
            ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                Some((&host[..], *port))
            }
            _ => None,
        });
        hosts.collect()
    }
}

fn parse_one(url: &str) -> Result<ConnectionInfo, StoreError> {
    url.into_connection_info().map_err(|_| wrong(SERVER_FORM))
}

fn decode(text: &str) -> Result<String, StoreError> {
    percent_decode_str(text)
        .decode_utf8()
        .map(Into::into)
        .map_err(|_| wrong("an escape in the URL is not UTF-8"))
}

/// An empty user or password means none.
fn login(user: &str, password: &str) -> RedisConnectionInfo {
    let login = RedisConnectionInfo::default();
    let login = if user.is_empty() {
        login
    } else {
        login.set_username(user)
    };
    if password.is_empty() {
        login
    } else {
        login.set_password(password)
    }
}

/// Reads `host[:port],…`.
fn parse_hosts(hosts: &str, default_port: u16, access: &Access) -> Option<Vec<ConnectionAddr>> {
    let address = |host: &str| {
        let has_port = host.contains(':') && !host.ends_with(']');
        let port = if has_port {
            String::new()
        } else {
            format!(":{default_port}")
        };
        match parse_one(&format!("redis://{}{port}", host.trim()))
            .ok()?
            .addr()
        {
            ConnectionAddr::Tcp(host, port) => Some(access.address(host.clone(), *port)),
            _ => None,
        }
    };
    hosts.split(',').map(address).collect()
}

/// Reads `host[:port],…[/0]`.
fn parse_cluster(text: &str, access: &Access) -> Result<Location, StoreError> {
    let (hosts, db) = text.split_once('/').unwrap_or((text, ""));
    if text.contains(['?', '#']) {
        return Err(wrong(CLUSTER_FORM));
    }
    if !matches!(db, "" | "0") {
        return Err(wrong(
            "a Redis Cluster has only database 0; set a key prefix instead",
        ));
    }
    let seeds = parse_hosts(hosts, SERVER_PORT, access).ok_or_else(|| wrong(CLUSTER_FORM))?;
    Ok(Location::Cluster(seeds))
}

/// Reads `host[:port],…/name[/db]`, and also returns the database.
fn parse_sentinels(text: &str, access: Access) -> Result<(Location, i64), StoreError> {
    let (hosts, name, db) = match text.trim_end_matches('/').split('/').collect::<Vec<_>>()[..] {
        _ if text.contains(['?', '#']) => return Err(wrong(SENTINEL_FORM)),
        [hosts, name] => (hosts, name, "0"),
        [hosts, name, db] if !name.is_empty() => (hosts, name, db),
        _ => return Err(wrong(SENTINEL_FORM)),
    };
    let addresses =
        parse_hosts(hosts, SENTINEL_PORT, &access).ok_or_else(|| wrong(SENTINEL_FORM))?;
    let db = db.parse::<u32>().map_err(|_| wrong(SENTINEL_FORM))?;
    Ok((
        Location::Sentinels {
            addresses,
            access,
            primary_name: decode(name)?,
        },
        db.into(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Target, StoreError> {
        Target::parse(url, &RedisOptions::default())
    }

    #[test]
    fn a_url_gives_hosts_a_login_and_a_database() {
        let cases = [
            ("redis://a", &[("a", 6379)][..], None, None, 0),
            (
                "rediss://me:p%40ss@a:1/2",
                &[("a", 1)],
                Some("me"),
                Some("p@ss"),
                2,
            ),
            (
                "redis://:12/3#@,4@a",
                &[("a", 6379)],
                None,
                Some("12/3#@,4"),
                0,
            ),
            (
                "redis+unix:///run/redis?pass=x&db=1",
                &[],
                None,
                Some("x"),
                1,
            ),
            (
                "redis+sentinel://a,[::1],c:7/main",
                &[("a", 26379), ("::1", 26379), ("c", 7)],
                None,
                None,
                0,
            ),
            (
                "rediss+sentinel://me:x@a:1/main/3",
                &[("a", 1)],
                Some("me"),
                Some("x"),
                3,
            ),
            (
                "redis+cluster://a,[::1],c:7",
                &[("a", 6379), ("::1", 6379), ("c", 7)],
                None,
                None,
                0,
            ),
            (
                "rediss+cluster://me:x,/@a:1/0",
                &[("a", 1)],
                Some("me"),
                Some("x,/"),
                0,
            ),
        ];
        for (url, hosts, user, password, db) in cases {
            let target = parse(url).unwrap();
            let Access {
                login, uses_tls, ..
            } = &target.access;
            assert_eq!(target.tcp_addresses(), hosts);
            assert_eq!(
                (login.username(), login.password(), login.db()),
                (user, password, db),
                "{url}"
            );
            assert_eq!(*uses_tls, url.starts_with("rediss"));
        }
    }

    #[test]
    fn a_wrong_url_is_explained_and_not_quoted() {
        let cases = [
            ("hunter2", "redis://"),
            ("http://:hunter2@a", "redis://"),
            ("redis://me:hunter2", "redis://"),
            ("redis://hunter2@a", "no password"),
            ("redis://:hunter2@a,b", "several hosts"),
            ("redis+cluster://:hunter2@", "redis+cluster://host1"),
            ("redis+cluster://me:hunter2", "redis+cluster://host1"),
            ("redis+cluster://:hunter2@a,,b", "redis+cluster://host1"),
            (
                "redis+cluster://a?password=hunter2",
                "redis+cluster://host1",
            ),
            ("redis+cluster://:hunter2@a/1", "only database 0"),
            ("redis+cluster://hunter2@a", "no password"),
            ("redis+sentinel://:hunter2@a", "mymaster"),
            ("redis+sentinel://:hunter2@a,,b/main", "mymaster"),
            ("redis+sentinel://a/main?password=hunter2", "mymaster"),
            ("redis+sentinel://a/main/hunter2", "mymaster"),
        ];
        for (url, cause) in cases {
            let message = parse(url).err().expect(url).to_string();
            assert!(
                message.contains(cause) && !message.contains("hunter2"),
                "{url}: {message}"
            );
        }
    }
}
