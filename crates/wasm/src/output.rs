//! Results as plain JavaScript objects.

use js_sys::JSON;
use serde::Serialize;
use serde_wasm_bindgen::Serializer;
use wasm_bindgen::prelude::*;

// The types that have a `Serialize` of their own, which `Tsify` cannot see into.
#[wasm_bindgen(typescript_custom_section)]
const DECLARATIONS: &str = r#"
type SmolStr = string;
type SmallVec<Items extends unknown[]> = Items[number][];
type LeaseId = string;
type MaxDenied = string | number;
type ParseError = Diagnostic;

/** A remark on a place in a text. */
export interface Diagnostic {
    /** In the output of `nginx -T`, the file that it is in. */
    file?: string;
    /** The line, counted from 1. */
    line: number;
    /** The first column of the span, in characters, counted from 1. */
    column: number;
    /** The column after the span. */
    endColumn: number;
    /** The cause. */
    message: string;
    /** The fix, where there is an obvious one. */
    hint: string | null;
}"#;

/// Builds an object field by field. Its keys must not be users' text, since one may be `__proto__`.
pub(crate) fn plain(value: &(impl Serialize + ?Sized)) -> Result<JsValue, JsValue> {
    Ok(value.serialize(&Serializer::json_compatible())?)
}

/// Builds an object from its JSON, where any text is safe as a key.
pub(crate) fn parsed(value: &impl Serialize) -> Result<JsValue, JsValue> {
    JSON::parse(&serde_json::to_string(value).map_err(JsError::from)?)
}
