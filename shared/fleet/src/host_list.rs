//! Splits an address that names several hosts, as in `amqp://user:password@one:5672,two:5672/%2f`.
//! A URL parser takes only one host.

/// An address in its parts, each exactly as it was written.
pub(crate) struct HostList<'a> {
    pub scheme: &'a str,
    /// The user and password with their final `@`, or nothing.
    pub credentials: &'a str,
    /// Each host with its port, if it has one.
    pub hosts: Vec<&'a str>,
    /// The path, the query and the fragment.
    pub rest: &'a str,
}

impl<'a> HostList<'a> {
    /// Returns `None` if the address has no scheme, or a list with anything but hosts in it.
    pub fn split(address: &'a str) -> Option<Self> {
        let (scheme, after) = address.trim().split_once("://")?;
        let (authority, rest) = after.split_at(after.find(['/', '?', '#']).unwrap_or(after.len()));
        let (credentials, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let hosts = Vec::from_iter(hosts.split(',').map(str::trim));
        // In a list of whole URLs, the second one's scheme would pass for a host.
        let is_host = |host: &&str| !host.is_empty() && !host.ends_with(':');
        let is_sound = hosts.len() == 1 || hosts.iter().all(is_host);
        is_sound.then_some(Self { scheme, credentials, hosts, rest })
    }
}
