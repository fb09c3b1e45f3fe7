//! Small services of the browser, in the shape that the page wants them.

use std::time::Duration;

use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{
    Blob, HtmlAnchorElement, ResizeObserver, ScrollIntoViewOptions, ScrollLogicalPosition, Url,
};

/// Returns a blob of `text`, as UTF-8.
pub(crate) fn text_blob(text: &str) -> Result<Blob, JsValue> {
    Blob::new_with_u8_array_sequence(&js_sys::Array::of1(&js_sys::Uint8Array::from(
        text.as_bytes(),
    )))
}

/// Offers `blob` to the user as a file called `name`.
pub(crate) fn download(blob: &Blob, name: &str) -> Result<(), JsValue> {
    let url = Url::create_object_url_with_blob(blob)?;
    let link: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    link.set_href(&url);
    link.set_download(name);
    link.click();
    // The browser reads the blob after the click has returned.
    set_timeout(move || drop(Url::revoke_object_url(&url)), Duration::from_secs(60));
    Ok(())
}

/// Returns a name that no other tab or visit gives anything.
pub(crate) fn unique_name() -> String {
    format!("{}-{}", js_sys::Date::now(), (js_sys::Math::random() * 1e9) as u32)
}

/// Returns what a JavaScript exception says.
pub(crate) fn message_of(error: &JsValue) -> String {
    error.dyn_ref::<js_sys::Error>().map_or_else(|| format!("{error:?}"), |e| e.message().into())
}

/// Scrolls as little as brings an element into view.
pub(crate) fn reveal(element: &web_sys::Element) {
    let options = ScrollIntoViewOptions::new();
    options.set_block(ScrollLogicalPosition::Nearest);
    element.scroll_into_view_with_scroll_into_view_options(&options);
}

/// Follows a measure of an element, in CSS pixels. It is 0 until the element is laid out.
pub(crate) fn measure(node: NodeRef<Div>, read: fn(&web_sys::Element) -> i32) -> Memo<f64> {
    let pixels = RwSignal::new(0);
    node.on_load(move |element| {
        let observed = element.clone();
        let on_resize = Closure::<dyn Fn()>::new(move || _ = pixels.try_set(read(&observed)));
        if let Ok(observer) = ResizeObserver::new(on_resize.into_js_value().unchecked_ref()) {
            observer.observe(&element);
        }
    });
    Memo::new(move |_| f64::from(pixels.get()))
}

/// Calls `action` whenever the answer to a media query changes, and returns its answer now.
pub(crate) fn watch_media(query: &str, action: impl Fn(bool) + 'static) -> bool {
    let Ok(Some(list)) = window().match_media(query) else { return false };
    let watched = list.clone();
    let on_change = Closure::<dyn Fn()>::new(move || action(watched.matches()));
    list.set_onchange(Some(on_change.into_js_value().unchecked_ref()));
    list.matches()
}
