//! `check`, `replay`, `diff` and `tune`, which return what the command line prints as JSON.

use js_sys::Uint8Array;
use serde::Deserialize;
use tokenweir_analysis::TuneOptions;
use tokenweir_core::ConfigReader;
use wasm_bindgen::prelude::*;

use crate::errors::{log_error, tune_error, type_error};
use crate::input::{Config, Options, config_bytes};
use crate::output::parsed;

/// Lists a config's errors and warnings.
#[wasm_bindgen(unchecked_return_type = "CheckReport")]
pub fn check(config: &Uint8Array) -> Result<JsValue, JsValue> {
    parsed(&tokenweir_analysis::check(&ConfigReader::new().check_bytes(&config_bytes(config))))
}

/// Decides each row of `logs` under `config`.
#[wasm_bindgen(unchecked_return_type = "ReplayReport")]
pub fn replay(
    config: &Uint8Array,
    logs: Vec<Uint8Array>,
    options: &str,
) -> Result<JsValue, JsValue> {
    let mut options = Options::parse(options)?;
    let plan = default_plan(&mut options)?;
    let config = Config::read("config", config)?.with_default_plan(plan.as_deref())?;
    parsed(
        &tokenweir_analysis::replay(&config.policy, &mut options.into_logs(logs)?)
            .map_err(log_error)?,
    )
}

/// Decides each row of `logs` under both configs.
#[wasm_bindgen(unchecked_return_type = "DiffReport")]
pub fn diff(
    before: &Uint8Array,
    after: &Uint8Array,
    logs: Vec<Uint8Array>,
    options: &str,
) -> Result<JsValue, JsValue> {
    let mut options = Options::parse(options)?;
    let plan = default_plan(&mut options)?;
    let old = Config::read("oldConfig", before)?.with_default_plan(plan.as_deref())?;
    let new = Config::read("newConfig", after)?.with_default_plan(plan.as_deref())?;
    let report = tokenweir_analysis::diff(&old.policy, &new.policy, &mut options.into_logs(logs)?);
    parsed(&report.map_err(log_error)?)
}

/// Finds token buckets that fit `logs`, for each one of `config` if there is one.
#[wasm_bindgen(unchecked_return_type = "TuneReport")]
pub fn tune(
    config: Option<Uint8Array>,
    logs: Vec<Uint8Array>,
    options: &str,
) -> Result<JsValue, JsValue> {
    let mut options = Options::parse(options)?;
    let plan = default_plan(&mut options)?;
    let goal: TuneOptions = options.take(&["refill", "per", "maxDenied"])?;
    let mut rows = options.into_logs(logs)?;
    let report = match config {
        Some(config) => {
            let Config { text, policy } =
                Config::read("config", &config)?.with_default_plan(plan.as_deref())?;
            tokenweir_analysis::tune_config(&policy, &text, &goal, &mut rows)
        }
        None if plan.is_some() => {
            return Err(type_error("options.defaultPlan needs options.config"));
        }
        None => tokenweir_analysis::tune(&goal, &mut rows),
    };
    parsed(&report.map_err(tune_error)?)
}

fn default_plan(options: &mut Options) -> Result<Option<String>, JsValue> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Chosen {
        default_plan: Option<String>,
    }
    Ok(options.take::<Chosen>(&["defaultPlan"])?.default_plan)
}
