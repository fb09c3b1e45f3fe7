//! The worker that takes over once the user asks for something that the first one cannot do.

fn main() {
    tokenweir_web_worker::serve(tokenweir_web_session::Session::full());
}
