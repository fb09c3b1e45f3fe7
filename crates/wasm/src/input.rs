//! Configs, logs and options, from what JavaScript passes.

use std::io::{self, Read};

use js_sys::Uint8Array;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokenweir_core::{ConfigReader, Policy, config_text, limits::MAX_CONFIG_BYTES};
use tokenweir_logs::{Log, Logs, ReadOptions};
use tokenweir_nginx::{NoFiles, Unfollowed, is_nginx};
use wasm_bindgen::prelude::*;

use crate::errors::{parse_error, range_error, type_error};

/// Copies a config in. One byte past the limit is enough for the core to refuse it.
pub(crate) fn config_bytes(config: &Uint8Array) -> Vec<u8> {
    config.subarray(0, MAX_CONFIG_BYTES as u32 + 1).to_vec()
}

/// A config that has no errors.
pub(crate) struct Config {
    pub(crate) text: String,
    pub(crate) policy: Policy,
}

impl Config {
    /// Reads the argument called `source`.
    pub(crate) fn read(
        source: &str,
        config: &Uint8Array,
        unfollowed: Unfollowed,
    ) -> Result<Self, JsValue> {
        let bytes = config_bytes(config);
        let policy = match is_nginx(&bytes) {
            true => tokenweir_nginx::check(&ConfigReader::new(), &bytes, &NoFiles, unfollowed)
                .into_policy(),
            // This spares the search for warnings.
            false => config_text(&bytes).and_then(Policy::parse),
        };
        policy
            .map(|policy| Self { policy, text: String::from_utf8_lossy(&bytes).into_owned() })
            .map_err(|error| parse_error(source, error.errors()))
    }

    pub(crate) fn with_default_plan(self, plan: Option<&str>) -> Result<Self, JsValue> {
        let Some(plan) = plan else { return Ok(self) };
        let policy = self.policy.with_default_plan(plan);
        let policy =
            policy.map_err(|error| range_error(format_args!("options.defaultPlan: {error}")))?;
        Ok(Self { policy, ..self })
    }
}

/// One object of options, from which each Rust type takes its own.
pub(crate) struct Options(Map<String, Value>);

impl Options {
    pub(crate) fn parse(json: &str) -> Result<Self, JsValue> {
        let mut fields: Map<_, _> = serde_json::from_str(json)
            .map_err(|error| type_error(format_args!("options: {error}")))?;
        fields.retain(|_, value| !value.is_null());
        Ok(Self(fields))
    }

    /// Takes the options called `names`, as the fields of a `T`.
    pub(crate) fn take<T: DeserializeOwned>(&mut self, names: &[&str]) -> Result<T, JsValue> {
        from_fields(names.iter().filter_map(|&name| self.0.remove_entry(name)).collect())
    }

    /// Takes the rest as options for reading `logs`, and so refuses any that is unknown.
    pub(crate) fn into_logs(self, logs: Vec<Uint8Array>) -> Result<Logs<'static>, JsValue> {
        let options: ReadOptions = from_fields(self.0)?;
        let is_single = logs.len() == 1;
        let logs = logs.into_iter().enumerate().map(|(index, bytes)| {
            let name = if is_single { "log".to_owned() } else { format!("log[{index}]") };
            Log::new(name, move || Ok(Unread(bytes.clone())))
        });
        Ok(Logs::new(logs, options))
    }
}

fn from_fields<T: DeserializeOwned>(fields: Map<String, Value>) -> Result<T, JsValue> {
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
        let cause = error.inner().to_string();
        // To JavaScript, a fraction has the right type and the wrong value.
        let is_wrong_type = cause.starts_with("invalid type") && !cause.contains("floating point");
        let message = format!("options.{}: {cause}", error.path());
        if is_wrong_type || cause.starts_with("unknown field") {
            type_error(message)
        } else {
            range_error(message)
        }
    })
}

/// The rest of a log, which stays in JavaScript's memory until it is read.
struct Unread(Uint8Array);

impl Read for Unread {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.0.length();
        let count = left.min(buffer.len() as u32);
        self.0.subarray(0, count).copy_to(&mut buffer[..count as usize]);
        self.0 = self.0.subarray(count, left);
        Ok(count as usize)
    }
}
