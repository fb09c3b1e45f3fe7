//! The attributes that somebody will ask the rows for.

/// The attributes to take from a log. Rows have their time, client and method in any case.
///
/// Leaving the rest of each line alone is what keeps reading fast, and sorted rows small.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Needs {
    attributes: Vec<Need>,
    /// Whether `ip` is the address that connected, unless the user names proxies.
    pub(crate) takes_connected_address: bool,
    /// Those to try on a log whose format the user does not name.
    pub(crate) patterns: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Need {
    pub(crate) name: String,
    /// It tells keys apart, so bytes that were not UTF-8 would merge them.
    is_key: bool,
    /// It is an amount, which a spreadsheet may have saved as `12.0` or `1.2E+03`.
    pub(crate) is_number: bool,
    /// It is only shown, so nothing is amiss if no row has it.
    pub(crate) is_optional: bool,
    /// A default stands in for it, which the user should hear of if no column has it.
    pub(crate) has_default: bool,
    /// A flag names it, and the config does not need it.
    pub(crate) is_from_flag: bool,
}

impl Needs {
    /// No further attributes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an attribute that a config uses. A log that lacks it stops the run.
    pub fn attribute(self, name: &str) -> Self {
        self.with(name, |need| need.is_optional = false)
    }

    /// Adds an attribute by which rows are chosen or grouped. A log that lacks it stops the run.
    #[doc(hidden)]
    pub fn named_by_flag(self, name: &str) -> Self {
        self.with(name, |need| {
            need.is_from_flag |= need.is_optional;
            need.is_optional = false;
        })
    }

    /// Adds an attribute that rows are free to lack.
    pub fn optional(self, name: &str) -> Self {
        self.with(name, |_| ())
    }

    /// Adds an attribute for which a config has a default. A log that lacks it gets a notice.
    pub fn with_default(self, name: &str) -> Self {
        self.with(name, |need| need.has_default = true)
    }

    /// Marks an attribute as part of a key. Bytes that are not UTF-8 in it make a bad row.
    pub fn key(self, name: &str) -> Self {
        self.with(name, |need| need.is_key = true)
    }

    /// Marks an attribute as an amount. `12.0` and `1.2e1` in it are read as `12`.
    pub fn number(self, name: &str) -> Self {
        self.with(name, |need| need.is_number = true)
    }

    /// Reads logs as the nginx that has these `log_format`s would mean them. Its `$remote_addr` is
    /// what it limits by, whatever `X-Forwarded-For` says.
    #[doc(hidden)]
    pub fn as_nginx(mut self, log_formats: &[String]) -> Self {
        for format in log_formats {
            if !self.patterns.contains(format) {
                self.patterns.push(format.clone());
            }
        }
        Self { takes_connected_address: true, ..self }
    }

    fn with(mut self, name: &str, change: impl FnOnce(&mut Need)) -> Self {
        let at = self.attributes.partition_point(|need| need.name.as_str() < name);
        if self.attributes.get(at).is_none_or(|need| need.name != name) {
            let need = Need { name: name.to_owned(), is_optional: true, ..Need::default() };
            self.attributes.insert(at, need);
        }
        change(&mut self.attributes[at]);
        self
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Need> {
        self.iter().find(|need| need.name == name)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Need> {
        self.attributes.iter()
    }

    /// The attributes that tell clients or keys apart.
    pub(crate) fn keys(&self) -> Vec<&str> {
        let others = self.iter().filter(|need| need.is_key && need.name != "client");
        std::iter::once("client").chain(others.map(|need| need.name.as_str())).collect()
    }

    /// Those beyond the three that every row has a place for.
    pub(crate) fn others(&self) -> impl Iterator<Item = &Need> {
        self.iter().filter(|need| !matches!(need.name.as_str(), "client" | "method" | "path"))
    }
}
