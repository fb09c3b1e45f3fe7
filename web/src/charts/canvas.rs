use leptos::html;
use leptos::prelude::*;

use super::paint::Pen;
use crate::state::App;

/// A canvas as wide as the charts, painted anew whenever something that `paint` reads has changed.
#[component]
pub(super) fn Canvas(
    #[prop(into)] label: TextProp,
    #[prop(into)] height: Signal<f64>,
    paint: impl Fn(&Pen, App) + 'static,
) -> impl IntoView {
    let app = App::get();
    let node = NodeRef::<html::Canvas>::new();
    Effect::new(move |_| {
        let (canvas, width, height) = (node.get()?, app.viewing.width.get(), height.get());
        let pen = Pen::new(&canvas, width, height, app.theme.density())?;
        app.theme.is_dark();
        paint(&pen, app);
        Some(())
    });
    view! {
        <canvas
            node_ref=node
            role="img"
            aria-label=move || label.get()
            style:height=move || format!("{}px", height.get())
        />
    }
    .into_any()
}
