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
    ($($name:ident = $body:ty),* $(,)?) => {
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
            let settings = SchemaSettings::draft2020_12().for_serialize();
            let settings = settings.with(|it| it.definitions_path = "/components/schemas".into());
            let mut generator = settings.into_generator();
            $(generator.subschema_for::<$body>();)*
            generator.take_definitions(true)
        }
    };
}

bodies! {
    CheckRequest = super::check_body::Fields<'_, '_>,
    Client = super::clients::Client,
    Decision = tokenweir::Decision,
    Finished = super::leases::Finished,
    FinishRequest = super::leases::Finish<'_>,
    Problem = super::Problem,
    Saved = super::config::Saved,
    Version = crate::config::Version,
}
