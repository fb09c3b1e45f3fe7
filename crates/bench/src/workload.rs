use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use tokenweir_tests::{TempDir, tempdir};

const SEED: u64 = 7;
const FIRST_MS: u64 = 1_700_000_000_000;
/// Three requests in ten are writes, which cost 2.
const METHODS: [&str; 10] =
    ["GET", "POST", "GET", "HEAD", "GET", "PUT", "GET", "DELETE", "GET", "GET"];
const PATHS: [&str; 5] =
    ["/v1/stock", "/v1/stock/20518", "/v1/carts", "/v1/carts/377/totals", "/v1/shipments"];

/// Seeded traffic in time order. The average client sends a request a second, and a few send most.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// How many requests.
    pub rows: u64,
    /// How many clients.
    pub clients: u64,
}

/// One request of a workload.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Milliseconds since the epoch.
    pub timestamp_ms: u64,
    /// An index into [`Workload::client_ids`].
    pub client: usize,
    /// The HTTP method.
    pub method: &'static str,
    /// The path.
    pub path: &'static str,
}

/// A workload on disk, until this is dropped.
#[derive(Debug)]
pub struct Files {
    /// The plan file.
    pub plans: PathBuf,
    /// The gateway log.
    pub log: PathBuf,
    /// Holds both, and has room for more.
    pub folder: TempDir,
}

impl Workload {
    /// Returns the clients' ids, each of 14 bytes.
    pub fn client_ids(&self) -> Vec<String> {
        (0..self.clients).map(|number| format!("client-{number:07}")).collect()
    }

    /// Returns a plan file that gives each client a capacity of 10 and 5 tokens a second.
    pub fn plan_file(&self) -> String {
        let mut text = String::from("plan=pro capacity=10 refill=5\n");
        text.extend(self.client_ids().iter().flat_map(|id| ["client=", id, " plan=pro\n"]));
        text
    }

    /// Returns the requests, which are the same each time.
    pub fn requests(&self) -> impl Iterator<Item = Row> + use<> {
        let mut random = fastrand::Rng::with_seed(SEED);
        let clients = self.clients as f64;
        let mut elapsed_ms = 0.0;
        (0..self.rows).map(move |_| {
            elapsed_ms += random.f64() * 2000.0 / clients;
            Row {
                timestamp_ms: FIRST_MS + elapsed_ms as u64,
                // Cubing gives the first thousandth of the clients a tenth of the traffic.
                client: (random.f64().powi(3) * clients) as usize,
                method: METHODS[random.usize(..METHODS.len())],
                path: PATHS[random.usize(..PATHS.len())],
            }
        })
    }

    /// Writes the requests as a gateway log.
    pub fn write_log(&self, mut out: impl Write) -> io::Result<()> {
        let ids = self.client_ids();
        writeln!(out, "timestampMs,clientId,method,path")?;
        for Row { timestamp_ms, client, method, path } in self.requests() {
            writeln!(out, "{timestamp_ms},{},{method},{path}", ids[client])?;
        }
        out.flush()
    }

    /// Writes the plan file and the log into a temporary folder.
    pub fn write_files(&self) -> io::Result<Files> {
        let folder = tempdir()?;
        let (plans, log) = (folder.path().join("plans.conf"), folder.path().join("requests.csv"));
        std::fs::write(&plans, self.plan_file())?;
        let file = File::create(&log)?;
        self.write_log(BufWriter::new(&file))?;
        // Or the kernel would still be writing it out during the first rounds.
        file.sync_all()?;
        Ok(Files { plans, log, folder })
    }
}
