//! The bodies that the routes read and write, under the names that the OpenAPI document gives them.
//!
//! utoipa only refers to these names. The schemas behind them are those that schemars derives.

use std::borrow::Cow;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{Ref, RefOr, Schema},
};

macro_rules! bodies {
    ($($name:ident = $body:ty, $direction:ident;)*) => {
        $(
            pub(super) enum $name {}

            impl ToSchema for $name {
                fn name() -> Cow<'static, str> {
                    <$body>::schema_name()
                }
            }

            impl PartialSchema for $name {
                fn schema() -> RefOr<Schema> {
                    Ref::from_schema_name(Self::name()).into()
                }
            }
        )*

        /// The schema of each body, and of all that it holds.
        pub(super) fn definitions() -> Map<String, Value> {
            let mut definitions = Map::new();
            $(
                let settings = SchemaSettings::draft2020_12().$direction();
                let settings = settings.with(|it| it.definitions_path = "/components/schemas".into());
                let mut generator = settings.into_generator();
                generator.subschema_for::<$body>();
                definitions.extend(generator.take_definitions(true));
            )*
            definitions
        }
    };
}

bodies! {
    Ban = super::keys::Ban, for_deserialize;
    BatchAnswer = super::answer::Answer<'_>, for_serialize;
    Changed = super::keys::Changed, for_serialize;
    CheckRequest = super::check_body::Fields<'_, '_>, for_deserialize;
    Client = super::clients::Client, for_serialize;
    Credit = super::keys::Credit, for_deserialize;
    Decision = tokenweir::Decision, for_serialize;
    Finished = super::leases::Finished, for_serialize;
    FinishRequest = super::leases::Finish<'_>, for_deserialize;
    Keys = super::keys::Keys, for_serialize;
    Node = super::node::Node, for_serialize;
    Problem = super::Problem, for_serialize;
    Reset = super::keys::Reset, for_deserialize;
    Saved = super::config::Saved, for_serialize;
    Usage = super::check::Usage, for_serialize;
    Version = crate::config::Version, for_serialize;
}
