//! The values that a rule or an override gives the fields of its kind.

use alloc::{format, string::ToString, vec::Vec};

use super::Reader;
use crate::{
    config::{
        json::{self, Node},
        vocabulary,
    },
    kind::{Field, Fields, KindEntry, Setting, SettingValue, Shape},
    policy::{Supplied, Supply},
};

impl Reader<'_> {
    /// The value that a rule gives a field, or else the field's default.
    pub(super) fn own_setting(
        &mut self,
        rule: &Node<'_>,
        what: &str,
        field: &'static Field,
    ) -> Option<Setting> {
        let node = rule.get(field.name);
        if node.is_none() && field.default_json.is_some() {
            return self.default_setting(rule, field);
        }
        let node = self.require(rule, what, field.name)?;
        self.setting(node, field)
    }

    /// `parent` is where any error is shown.
    fn default_setting(&mut self, parent: &Node<'_>, field: &'static Field) -> Option<Setting> {
        let Ok(default) = json::parse(field.default_json?) else {
            let cause = format!("the kind's default for `{}` is not JSON", field.name);
            self.findings.error(parent.span.clone(), cause);
            return None;
        };
        Some(Setting {
            span: None,
            ..self.written_setting(&default.at(parent.span.clone()), field)?
        })
    }

    /// A value, or an attribute to take it from.
    pub(super) fn setting(&mut self, node: &Node<'_>, field: &'static Field) -> Option<Setting> {
        if node.members().is_none() || field.shape == Shape::Json {
            return self.written_setting(node, field);
        }
        if !field.suppliable {
            let cause = format!("`{}` cannot come from an attribute", field.name);
            let hint = "only `limit` and `startDay` can: for other amounts, use `overrides`";
            return match node.get("from") {
                Some(_) => {
                    self.findings.error(node.span.clone(), cause).hint(hint);
                    None
                }
                None => self.written_setting(node, field),
            };
        }
        let what = format!("a `{}` from an attribute", field.name);
        self.fields(node, &what, vocabulary::SUPPLIED, ["default"])?;
        let default = match (node.get("default"), field.default_json) {
            (None, Some(_)) => self.default_setting(node, field),
            _ => {
                self.require(node, &what, "default").and_then(|it| self.written_setting(it, field))
            }
        };
        let source = self.name(node.get("from")?, "from", "the name of an attribute")?;
        let span = default.as_ref()?.span.clone().or(Some(node.span.clone()));
        Some(Setting { source: Some(source.into()), span, ..default? })
    }

    fn written_setting(&mut self, node: &Node<'_>, field: &'static Field) -> Option<Setting> {
        let value = match field.shape {
            Shape::Count => SettingValue::Number(self.whole_number(node, field.name)?),
            Shape::Amount => SettingValue::Number(self.amount(node, field.name)?),
            Shape::Duration { least_ms } => {
                SettingValue::Number(self.duration_ms(node, field.name, least_ms)?)
            }
            Shape::Choice(words) => SettingValue::Word(self.choice(node, field.name, words)?),
            Shape::Text => SettingValue::Text(self.scalar(node, field.name)?),
            Shape::Json => SettingValue::Json(node.to_string()),
        };
        Some(Setting { field, value, source: None, ceiling: None, span: Some(node.span.clone()) })
    }

    /// The fields of one variant that requests may supply.
    pub(super) fn supplies(&mut self, fields: &Fields, kind: &KindEntry) -> Vec<Supply> {
        let supply = |(place, field): (usize, &Field)| {
            let source = fields.setting(field.name)?.source.as_ref()?;
            Some(Supply {
                field: field.name,
                place,
                attribute: self.attributes.read_with_default(source),
            })
        };
        Supplied::fields(kind.fields).enumerate().filter_map(supply).collect()
    }
}
