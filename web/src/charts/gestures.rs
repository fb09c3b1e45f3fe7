//! Zooming, panning, brushing and pointing, by mouse, touch and keyboard.

use leptos::prelude::*;
use tokenweir_web_model::span::Span;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement, KeyboardEvent, MouseEvent, PointerEvent, WheelEvent};

use crate::state::{App, Viewing};

/// How far a pointer may move and still click, and how near a mark it must be, in pixels.
pub(super) const REACH: f64 = 5.0;

/// What a surface shows, which settles what a drag on it does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The whole log. A drag selects, or moves the window that it starts in.
    Overview,
    /// The visible times. A drag selects.
    Axis,
    /// The visible times. A drag pans, and selects with Shift or if there is nowhere to pan to.
    Plot,
}

/// What the pointer is doing, for all charts to show.
#[derive(Clone, Copy)]
pub(super) struct Pointing {
    /// Where the cursor stands, as a fraction of the width.
    pub(super) cursor: RwSignal<Option<f64>>,
    /// What is under it.
    pub(super) remark: RwSignal<String>,
    brush: RwSignal<Option<Span>>,
}

impl Pointing {
    pub(super) fn provide() -> Self {
        let pointing = Self {
            cursor: RwSignal::default(),
            remark: RwSignal::default(),
            brush: RwSignal::default(),
        };
        provide_context(pointing);
        pointing
    }

    /// Returns the cursor and the brush, which lie over the canvases so that moving them paints nothing.
    pub(super) fn overlay(self, App { viewing, .. }: App) -> AnyView {
        let at = move || self.cursor.get().unwrap_or_default();
        let brush = move || self.brush.get().map(|brush| extent(brush, viewing.visible.get()));
        view! {
            <div class="pointing" aria-hidden="true">
                <div class="brush" class:gone=move || self.brush.read().is_none() prop:style=brush />
                <div
                    class="cursor"
                    class:gone=move || self.cursor.read().is_none()
                    prop:style=move || format!("--at: {}%", at() * 100.0)
                >
                    <span>
                        <b>{move || viewing.clock.read().time(viewing.visible.get().at(at()))}</b>
                        {self.remark}
                    </span>
                </div>
            </div>
        }
        .into_any()
    }
}

/// Returns the style that lays an element over `part` of a chart of `whole`.
pub(super) fn extent(part: Span, whole: Span) -> String {
    let (left, width) = (whole.fraction_of(part.from), part.length() / whole.length());
    format!("left: {}%; width: {}%", left * 100.0, width * 100.0)
}

/// A press that has not ended. Positions are fractions of the width.
#[derive(Clone, Copy)]
struct Drag {
    pointer: i32,
    start: f64,
    now: f64,
    /// The visible times at the start.
    visible: Span,
    selects: bool,
    has_moved: bool,
}

/// The part of a chart that answers to the pointer.
#[component]
pub(super) fn Surface(
    role: Role,
    /// Takes the times around a click, and its height.
    #[prop(optional, into)]
    on_pick: Option<Callback<((Span, f64),)>>,
    children: Children,
) -> impl IntoView {
    let viewing = App::get().viewing;
    let pointing: Pointing = expect_context();
    let drags = StoredValue::new(Vec::<Drag>::new());
    let shown =
        move || if role == Role::Overview { viewing.whole.get() } else { viewing.visible.get() };

    let on_down = move |event: PointerEvent| {
        let Some(surface) = surface_of(&event).filter(|_| event.button() == 0) else { return };
        _ = surface.set_pointer_capture(event.pointer_id());
        let (start, visible) = (position(&event).0, viewing.visible.get());
        // A finger has not moved here first.
        pointing.cursor.set((role != Role::Overview).then_some(start));
        let selects = match role {
            _ if event.shift_key() || !viewing.is_zoomed() => true,
            Role::Overview => !visible.contains(shown().at(start)),
            Role::Axis => true,
            Role::Plot => false,
        };
        let mut drags = drags.write_value();
        let has_moved = !drags.is_empty();
        drags.push(Drag {
            pointer: event.pointer_id(),
            start,
            now: start,
            visible,
            selects,
            has_moved,
        });
    };
    let on_move = move |event: PointerEvent| {
        let now = position(&event).0;
        pointing.cursor.set((role != Role::Overview).then_some(now.clamp(0.0, 1.0)));
        let mut drags = drags.write_value();
        let Some(index) = drags.iter().position(|drag| drag.pointer == event.pointer_id()) else {
            return;
        };
        let before = std::mem::replace(&mut drags[index].now, now);
        if let [_, _] = drags.as_slice() {
            let other = drags[1 - index].now;
            let factor = (before - other).abs().max(0.01) / (now - other).abs().max(0.01);
            pointing.brush.set(None);
            return viewing.move_to(|visible| visible.zoomed(factor, other));
        }
        let drag = &mut drags[index];
        drag.has_moved |= (now - drag.start).abs() * viewing.width.get() > REACH;
        let selection = || Span::between(shown().at(drag.start), shown().at(now.clamp(0.0, 1.0)));
        match role {
            _ if !drag.has_moved => {}
            Role::Overview if drag.selects => viewing.move_to(|_| selection()),
            Role::Overview => {
                let lengths = (now - drag.start) * shown().length() / drag.visible.length();
                viewing.move_to(|_| drag.visible.panned(lengths));
            }
            _ if drag.selects => pointing.brush.set(Some(selection())),
            _ => viewing.move_to(|_| drag.visible.panned(drag.start - now)),
        }
    };
    let on_up = move |event: PointerEvent| {
        let ended = std::mem::take(&mut *drags.write_value());
        if let Some(brush) = pointing.brush.write().take() {
            viewing.move_to(|_| brush);
        } else if let [Drag { has_moved: false, start, .. }] = ended[..] {
            let time = shown().at(start);
            if let Some(on_pick) = on_pick {
                let radius = shown().length() * REACH / viewing.width.get();
                on_pick.run(((Span::around(time, radius), position(&event).1),));
            }
            if role == Role::Overview {
                viewing.move_to(|visible| Span::around(time, visible.length() / 2.0));
            }
        }
    };
    let on_cancel = move |_| {
        drags.set_value(Vec::new());
        pointing.brush.set(None);
    };
    let on_wheel = move |event: WheelEvent| {
        let anchor = viewing.visible.get().fraction_of(shown().at(position(&event).0));
        on_wheel(viewing, &event, anchor.clamp(0.0, 1.0));
    };
    view! {
        <div
            class="surface"
            on:pointerdown=on_down
            on:pointermove=on_move
            on:pointerup=on_up
            on:pointercancel=on_cancel
            on:pointerleave=move |event| if event.pointer_type() != "touch" { pointing.cursor.set(None) }
            on:wheel=on_wheel
            on:dblclick=move |_| if role != Role::Plot { viewing.show_all() }
        >
            {children()}
        </div>
    }
    .into_any()
}

fn surface_of(event: &MouseEvent) -> Option<Element> {
    event.current_target()?.dyn_into().ok()
}

/// Returns where an event is on its element: across as a fraction, and down in pixels.
pub(super) fn position(event: &MouseEvent) -> (f64, f64) {
    surface_of(event).map_or((0.0, 0.0), |surface| {
        let frame = surface.get_bounding_client_rect();
        let across = f64::from(event.client_x()) - frame.left();
        (across / frame.width(), f64::from(event.client_y()) - frame.top())
    })
}

fn on_wheel(viewing: Viewing, event: &WheelEvent, anchor: f64) {
    let pixels = if event.delta_mode() == WheelEvent::DOM_DELTA_PIXEL { 1.0 } else { 30.0 };
    let (across, down) = (event.delta_x() * pixels, event.delta_y() * pixels);
    if event.shift_key() || across.abs() > down.abs() {
        viewing.move_to(|visible| visible.panned((across + down) / viewing.width.get()));
    } else if down > 0.0 && !viewing.is_zoomed() && !event.ctrl_key() {
        // There is nothing to zoom out to, so the page may scroll.
        return;
    } else {
        // A pinch on a touchpad arrives as small turns of the wheel with Control held.
        let speed = if event.ctrl_key() { 0.01 } else { 0.003 };
        viewing.move_to(|visible| visible.zoomed((down * speed).clamp(-1.0, 1.0).exp(), anchor));
    }
    event.prevent_default();
}

pub(super) fn on_key(app: App, event: &KeyboardEvent) {
    let viewing = app.viewing;
    let is_typing = event.target().is_some_and(|target| target.has_type::<HtmlInputElement>());
    match event.key().as_str() {
        _ if is_typing || event.ctrl_key() || event.meta_key() || event.alt_key() => return,
        "+" | "=" | "w" => app.zoom(0.5),
        "-" | "s" => app.zoom(2.0),
        "ArrowLeft" | "a" => viewing.move_to(|visible| visible.panned(-0.1)),
        "ArrowRight" | "d" => viewing.move_to(|visible| visible.panned(0.1)),
        "0" => viewing.show_all(),
        _ => return,
    }
    event.prevent_default();
}
