//! The `rules` of a policy.

use alloc::{format, sync::Arc, vec, vec::Vec};

use smol_str::SmolStr;

use super::{Reader, links::Links};
use crate::{
    config::{
        json::{Member, Node},
        vocabulary::{self, LINKED},
    },
    decision::{Extras, Quota},
    kind::{Fields, KindEntry, Setting},
    policy::{ConfigId, Index, Override, Rule},
    text::{Quoted, did_you_mean, one_of},
};

impl Reader<'_> {
    /// The rules that keep state, and what each name, a linked rule's too, stands for.
    pub(super) fn rules<'n>(&mut self, members: &'n [Member<'n>]) -> (Vec<Rule>, Links<'n>) {
        let mut links = Links::new(members);
        let mut rules = Vec::new();
        for (index, member) in members.iter().enumerate() {
            if member.name.is_empty() {
                self.findings.error(member.name_span.clone(), "the rule's name is empty");
            }
            let Some((kind, kind_node)) = self.kind_name(member) else { continue };
            if kind == LINKED {
                self.fields(&member.node, "a `linked` rule", vocabulary::LINKED_RULE, ["kind"]);
                let named = member.node.get("rules").map(|node| self.names(node, "rules"));
                links.define_linked(index, &named.unwrap_or_default(), self.findings);
            } else if let Some(rule) = self.kind(kind, kind_node).and_then(|k| self.rule(member, k))
            {
                links.define_stateful(index, rules.len());
                rules.push(rule);
            }
        }
        links.flatten(self.findings);
        (rules, links)
    }

    fn kind_name<'n>(&mut self, rule: &'n Member<'n>) -> Option<(&'n str, &'n Node<'n>)> {
        let members = self.object(&rule.node, &rule.name)?;
        let Some(node) = rule.node.get("kind") else {
            let stand_in =
                |m: &&Member<'_>| m.name == "type" || did_you_mean(&m.name, ["kind"]).is_some();
            let cause = format!("the rule {} needs a `kind`", Quoted(&rule.name));
            match members.iter().find(stand_in) {
                Some(member) => self
                    .findings
                    .error(member.name_span.clone(), cause)
                    .hint("did you mean `kind`?"),
                None => {
                    let hint = format!("use {}", one_of(self.kind_names()));
                    self.findings.error(rule.name_span.clone(), cause).hint(hint);
                }
            }
            return None;
        };
        Some((self.text(node, "kind")?, node))
    }

    fn kind_names(&self) -> Vec<&'static str> {
        self.registry.kinds().iter().map(|kind| kind.name).chain([LINKED]).collect()
    }

    fn kind(&mut self, name: &str, node: &Node<'_>) -> Option<KindEntry> {
        let found = self.registry.kinds().iter().find(|kind| kind.name == name).copied();
        if found.is_none() {
            let names = self.kind_names();
            let cause = format!("{} is not a kind of rule", Quoted(name));
            self.findings.error(node.span.clone(), cause).hint_with(|| {
                did_you_mean(name, names.clone()).or_else(|| Some(format!("use {}", one_of(names))))
            });
        }
        found
    }

    fn rule(&mut self, member: &Member<'_>, kind: KindEntry) -> Option<Rule> {
        let (node, what) = (&member.node, format!("a `{}` rule", kind.name));
        let own_names = kind.fields.iter().map(|field| field.name);
        self.fields(node, &what, vocabulary::RULE, own_names.chain(["kind"]))?;
        let settings: Vec<_> =
            kind.fields.iter().map(|f| self.own_setting(node, &what, f)).collect();
        let (key_names, key) = self.key(node);
        let penalties = self.penalties(node, &kind, &key);
        let shadow = self.flag(node, "shadow");
        let skips_behind_proxy = self.skips_behind_proxy(node, &kind);
        let reserve = self.reserve(node, &kind);
        let listed = node.get("overrides").and_then(|list| self.list(list, "overrides"));
        let listed = listed.unwrap_or_default();
        let overrides: Vec<_> = listed.iter().map(|each| self.an_override(each, &kind)).collect();

        let own = Fields { settings: settings.into_iter().collect::<Option<_>>()? };
        let (overrides, replaced): (Vec<_>, Vec<_>) =
            overrides.into_iter().collect::<Option<_>>()?;
        let mut variants = vec![own.clone()];
        variants.extend(replaced.iter().map(|replaced| with_replaced(&own, replaced)));
        let parsed = (kind.parse)(&variants, ConfigId::UNKNOWN, true, &penalties);
        let parameters = parsed
            .map_err(|(variant, error)| {
                let written = variants[variant].setting(&error.field).and_then(|s| s.span.clone());
                let span = written.unwrap_or_else(|| member.name_span.clone());
                self.findings.error(span, error.message).hint_with(|| error.hint);
            })
            .ok()?;
        let mut supplies: Vec<_> = variants.iter().map(|it| self.supplies(it, &kind)).collect();
        // A rule that is lifted has no amounts, so no value can be a bad one.
        let lifted = supplies[1..].iter_mut().zip(&overrides).filter(|(_, it)| it.unlimited);
        lifted.for_each(|(supplies, _)| supplies.clear());
        while supplies.pop_if(|it| it.is_empty()).is_some() {}
        let name = SmolStr::new(&member.name);
        let quota =
            |variant| Quota::new(name.clone(), parameters.window_ms(variant), kind.holds_leases);
        let objection = Arc::new(Extras { shadow_denied: vec![name.clone()], ..Extras::default() });
        Some(Rule {
            quotas: (0..variants.len()).map(quota).collect(),
            sole_objection: Some(objection),
            name,
            kind,
            key,
            fingerprint: 0,
            penalties,
            supplies,
            key_names,
            is_shadow: shadow,
            skips_behind_proxy,
            reserve,
            overrides,
            overrides_index: Index::default(),
            amounts_vary: false,
            takes_back_within_ms: 0,
            variants,
            parameters,
        })
    }

    fn skips_behind_proxy(&mut self, rule: &Node<'_>, kind: &KindEntry) -> bool {
        let skips = self.flag(rule, "skipBehindProxy");
        if let Some(node) = rule.get("skipBehindProxy").filter(|_| skips && !kind.holds_leases) {
            let cause = format!("a `{}` rule holds no leases, so proxies enforce it", kind.name);
            self.findings.error(node.span.clone(), cause).hint("remove `skipBehindProxy`");
        }
        skips
    }

    fn reserve(&mut self, rule: &Node<'_>, kind: &KindEntry) -> u64 {
        let Some(Member { name_span, node, .. }) = rule.member("reserve") else { return 0 };
        let tokens = self.whole_number(node, "reserve").unwrap_or(0);
        if tokens > 0 && !kind.can_reserve {
            let cause = format!("a `{}` rule cannot take tokens ahead", kind.name);
            self.findings
                .error(name_span.clone(), cause)
                .hint("use a `tokenBucket`, a `fixedWindow` or a `calendarWindow`");
        } else if tokens > 0 && rule.get("ban").is_some() {
            let cause =
                "tokens that one node holds can get a key banned on another, within its limit";
            self.findings.warn(name_span.clone(), cause).hint("remove `reserve` or the `ban`");
        }
        tokens
    }

    fn an_override(
        &mut self,
        node: &Node<'_>,
        kind: &KindEntry,
    ) -> Option<(Override, Vec<Setting>)> {
        let amounts = || kind.fields.iter().filter(|field| field.overridable);
        let what = format!("an override of a `{}` rule", kind.name);
        self.fields(node, &what, vocabulary::OVERRIDE, amounts().map(|field| field.name))?;
        let replaced: Vec<_> = amounts()
            .filter_map(|field| Some(self.setting(node.get(field.name)?, field)))
            .collect();
        let unlimited = self.flag(node, "unlimited");
        if let (true, Some(Some(setting))) = (unlimited, replaced.first()) {
            let cause = format!("an unlimited override has no `{}`", setting.field.name);
            self.findings.error(setting.span.clone()?, cause).hint("remove one of the two");
        }
        let when = node.get("when")?;
        let condition = self.condition(when, "when")?;
        let replaced = replaced.into_iter().collect::<Option<_>>()?;
        Some((Override { condition, unlimited, span: when.span.clone() }, replaced))
    }
}

fn with_replaced(own: &Fields, replaced: &[Setting]) -> Fields {
    let in_force = |setting: &Setting| {
        replaced.iter().find(|new| new.field.name == setting.field.name).unwrap_or(setting).clone()
    };
    Fields { settings: own.settings.iter().map(in_force).collect() }
}
