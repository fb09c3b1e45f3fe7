use std::path::Path;

use crate::tool;

/// Makes `ca.pem`, and `leaf.pem` with `leaf.key`, which serve a server at 127.0.0.1 and its client.
pub fn make_certificates(folder: &Path) {
    let common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
    for rest in [
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=leaf -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE",
        "-subj /CN=named -keyout named.key -out named.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE",
    ] {
        let arguments = common.split_whitespace().chain(rest.split_whitespace());
        let output = tool("openssl").current_dir(folder).args(arguments).output();
        assert!(output.as_ref().is_ok_and(|output| output.status.success()), "{output:?}");
    }
}
