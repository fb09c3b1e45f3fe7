//! States as an operator names them: by a rule, and by the values of some attributes of its key.

use alloc::{boxed::Box, format, string::String, vec::Vec};

use smol_str::{SmolStr, ToSmolStr};

use super::{
    AddressSpellings, Attribute, KeyPart, Policy, Rule,
    address::{self, PrefixLengths},
    search::lower_case,
};
use crate::{
    OwnedRequest, RequestError,
    state::{Adjustment, Key, is_same_value, show_value, unshow_value, values_of},
    text::{Quoted, did_you_mean},
};

/// Names one state, under any config that has its rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateKey {
    /// The rule's name.
    pub rule: SmolStr,
    /// The key's values, with [`Key::SEPARATOR`] between them.
    pub key: Box<[u8]>,
}

/// Which live states a listing is of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KeyState {
    /// All of them.
    #[default]
    Live,
    /// Those with no whole token left, which includes the banned ones.
    Exhausted,
    /// Those that are banned.
    Banned,
}

/// Chooses states under one policy.
#[derive(Clone, Debug)]
pub struct KeyFilter {
    policy: Policy,
    asked: (Option<SmolStr>, OwnedRequest),
    /// The rules whose keys have all of the attributes, by name. Each has the value that is wanted
    /// of each part of its key.
    rules: Vec<(u32, Vec<Option<Vec<u8>>>)>,
    /// Only a listing goes by this.
    pub state: KeyState,
}

impl KeyFilter {
    /// Chooses the states of `rule`, or of any, whose keys have all of `values`.
    pub fn new(
        policy: &Policy,
        rule: Option<&str>,
        values: &OwnedRequest,
    ) -> Result<Self, RequestError> {
        let candidates = match rule {
            Some(name) => policy.rule_named(name).map(|index| index..index + 1)?,
            None => 0..policy.rules().len() as u32,
        };
        let wanted = |index| Some((index, policy.wanted_of(policy.rule(index), values)?));
        let mut rules: Vec<_> = candidates.filter_map(wanted).collect();
        rules.sort_unstable_by_key(|&(index, _)| &policy.rule(index).name);
        let asked = (rule.map(SmolStr::new), values.clone());
        Ok(Self { policy: policy.clone(), asked, rules, state: KeyState::Live })
    }

    /// The same choice, under another policy.
    pub fn under(&self, policy: &Policy) -> Result<Self, RequestError> {
        let (rule, values) = &self.asked;
        Ok(Self { state: self.state, ..Self::new(policy, rule.as_deref(), values)? })
    }

    /// The policy that its rules are of.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The rules that it can choose states of, in the order of their names.
    pub fn rules(&self) -> impl ExactSizeIterator<Item = u32> {
        self.rules.iter().map(|&(rule, _)| rule)
    }

    /// Whether it chooses a key of the rule at this place among [`Self::rules`].
    pub fn admits(&self, place: usize, key: &[u8]) -> bool {
        let mut values = values_of(key);
        self.rules[place].1.iter().all(|wanted| {
            let own = values.next().unwrap_or_default();
            wanted.as_ref().is_none_or(|wanted| is_same_value(own, wanted))
        })
    }

    /// The one key of each of its rules, if it gives them all in full. Then nothing need be scanned.
    pub fn whole_keys(&self) -> Option<Vec<(u32, Box<[u8]>)>> {
        let whole = |wanted: &[Option<Vec<u8>>]| {
            let values: Vec<_> = wanted.iter().map(Option::as_deref).collect::<Option<_>>()?;
            Some(values.join(&Key::SEPARATOR).into())
        };
        self.rules.iter().map(|(rule, wanted)| Some((*rule, whole(wanted)?))).collect()
    }
}

#[doc(hidden)]
impl Policy {
    /// The state of `rule` whose key is just `values`, if the rule can have that adjustment.
    pub fn state_key(
        &self,
        rule: &str,
        values: &OwnedRequest,
        adjustment: Adjustment,
    ) -> Result<StateKey, RequestError> {
        let (filter, name) = (KeyFilter::new(self, Some(rule), values)?, Quoted(rule));
        let rule = self.rule(self.rule_named(rule)?);
        let refusal = |cause, hint: &str| Err(RequestError::new("rule", cause, Some(hint.into())));
        match (adjustment, filter.whole_keys().and_then(|mut keys| keys.pop())) {
            (Adjustment::Credit(_), _) if !rule.kind.can_credit => refusal(
                format!("{name} is a `{}` rule, which takes no credit", rule.kind()),
                "only a `fixedWindow` or a `calendarWindow` does",
            ),
            (Adjustment::Ban(_), _) if !rule.bans() => {
                refusal(format!("the rule {name} has no `ban`"), "give it one, or block the client")
            }
            (_, Some((_, key))) => Ok(StateKey { rule: rule.name.clone(), key }),
            (_, None) => {
                let names = Vec::from_iter(rule.key_names.iter().map(SmolStr::as_str)).join(", ");
                refusal(
                    format!("the key of the rule {name} is [{names}]"),
                    "give a value for each of those attributes, and for no other",
                )
            }
        }
    }

    /// The hash of a key with these bytes.
    pub fn key_hash(&self, key: &[u8]) -> u64 {
        self.hasher().key(key).hash
    }

    fn rule_named(&self, name: &str) -> Result<u32, RequestError> {
        let found = self.rule_index(name).filter(|&index| index < self.rules().len());
        found.map(|index| index as u32).ok_or_else(|| {
            let cause = format!("there is no rule {} that keeps state", Quoted(name));
            RequestError::new("rule", cause, did_you_mean(name, self.rule_names()))
        })
    }

    /// `None` if the rule's key lacks one of the attributes.
    fn wanted_of(&self, rule: &Rule, values: &OwnedRequest) -> Option<Vec<Option<Vec<u8>>>> {
        let wanted = |(&part, own): (&KeyPart, &SmolStr)| {
            let (_, value) = values.iter().find(|(name, _)| own == name)?;
            Some(unshow_value(value).unwrap_or_else(|| self.spell(part, value).into()))
        };
        let has_all = values.iter().all(|(name, _)| rule.key_names.iter().any(|own| own == name));
        has_all.then(|| rule.key.iter().zip(&rule.key_names).map(wanted).collect())
    }

    /// A value as a request would put it in a key. One that is spelt so already stays as it is.
    fn spell(&self, part: KeyPart, value: &str) -> String {
        let is_own = !self.attributes().is_read_from_path(part.attribute);
        let (host, mut spellings) = (address::without_port(value), AddressSpellings::default());
        let of_ip =
            (part.attribute == Attribute::IP && is_own).then_some(PrefixLengths::SUBSCRIBER);
        if let Some((lengths, address)) = part.networks.or(of_ip).zip(address::parse(host)) {
            return lengths.key_of(address).to_smolstr().into();
        }
        let value = match part.attribute {
            Attribute::CLIENT if is_own => {
                let identity = self.identify(value, &mut spellings);
                identity.network.unwrap_or(identity.name).into()
            }
            Attribute::METHOD => value.to_ascii_uppercase(),
            Attribute::PATH if self.ignores_path_case() => value.to_ascii_lowercase(),
            _ => value.into(),
        };
        if part.ignores_case { lower_case(&value) } else { value }
    }
}

impl Rule {
    /// The attributes of one of its keys, with their values.
    pub fn values_of_key(&self, key: &[u8]) -> impl Iterator<Item = (&str, String)> {
        self.key_names.iter().map(SmolStr::as_str).zip(values_of(key).map(show_value))
    }
}
