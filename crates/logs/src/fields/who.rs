//! Who made a row's request.

use tokenweir_core::driver::{Picked, Proxies};

use super::{Cells, Mapper, Role, is_blank, values, writers::Meaning};
use crate::{LogError, ReadOptions, lines::trim};

/// The proxies that `options` trust, or `None` if the address that connected counts.
pub(crate) fn proxies(options: &ReadOptions) -> Result<Option<Proxies>, LogError> {
    let list = options.trusted_proxies.join(",");
    if list.trim().eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    let invalid = |cause| LogError::Options(format!("`--trusted-proxies`: {cause}"));
    let mut proxies = Proxies::parse(&list).map_err(invalid)?;
    proxies.include_private = true;
    Ok(Some(proxies))
}

#[inline(always)]
fn is_unauthorized(status: &str) -> bool {
    status.starts_with("401") && values::status(status) == "401"
}

impl Mapper {
    #[inline]
    pub(super) fn address<'c>(&mut self, cells: &'c (impl Cells + ?Sized)) -> Picked<'c> {
        let connected = self.columns.pick(Role::Ip as usize, cells).filter(|(_, it)| !is_blank(it));
        let is_resolved = connected.is_some_and(|(column, _)| {
            column.meaning == Meaning::ClientIp
                && self.columns.writer().is_some_and(|it| it.resolves_client_ip)
        });
        self.findings.has_resolved_addresses |= is_resolved;
        let connected = connected.map_or("", |(_, address)| trim(address));
        let believes_list = !is_resolved && (self.proxies.is_some() || connected.is_empty());
        let forwarded = if believes_list { self.value(Role::Forwarded, cells) } else { "" };
        if forwarded.is_empty() && connected.bytes().all(|byte| matches!(byte, b'.' | b'0'..=b'9'))
        {
            return Picked { address: connected, follows_public: false };
        }
        self.findings.has_forwarded_lists |= !forwarded.is_empty() || connected.contains(',');
        match &self.proxies {
            Some(proxies) => proxies.pick(forwarded, connected),
            None => Proxies::default().pick(forwarded, connected),
        }
    }

    /// The user, unless there is none or the server did not let them in.
    #[inline]
    pub(super) fn user<'c>(&self, cells: &'c (impl Cells + ?Sized)) -> Option<&'c str> {
        let (column, user) = self.columns.pick(Role::Client as usize, cells)?;
        let is_servers_word =
            column.is_servers_own && !self.columns.is_chosen(Role::Client as usize);
        let is_unchecked = self.has_servers_fields || column.meaning == Meaning::ClaimedUser;
        let is_nobody = match trim(user) {
            "" => true,
            name => {
                is_servers_word
                    && (name == "-"
                        || is_unchecked && is_unauthorized(self.value(Role::Status, cells)))
            }
        };
        (!is_nobody).then_some(user)
    }
}
