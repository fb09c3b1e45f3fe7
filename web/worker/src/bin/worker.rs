//! The worker that the page starts with. It is small, so that the first result comes soon.

fn main() {
    tokenweir_web_worker::serve(tokenweir_web_session::Session::light());
}
